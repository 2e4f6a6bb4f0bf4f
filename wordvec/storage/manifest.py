"""`manifest.json`: what a result folder holds. Replacing it commits a result."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from wordvec.errors import UserError
from wordvec.storage.files import stored, write_text

MANIFEST = "manifest.json"


class Record(BaseModel):
    """A frozen record that is stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def stored_in(cls, path: Path) -> Self | None:
        """`None` if there is no such file."""
        if not path.exists():
            return None
        with stored(path):
            return cls.model_validate_json(path.read_bytes())


def format_of(folder: Path) -> str | None:
    """The format that a folder's manifest declares, if it has a manifest."""
    if not (folder / MANIFEST).is_file():
        return None
    with stored(folder / MANIFEST) as path:
        return str(json.loads(path.read_bytes()).get("format"))


class Manifest(Record):
    """Stored with `format` and `version` before its fields."""

    NOUN: ClassVar[str]
    VERSION: ClassVar[int]

    inputs: str
    """The key of all that the result was made from. The same key means nothing is left to do."""

    def paths(self) -> set[str]:
        """The files and folders that belong to this result, relative to its folder."""
        raise NotImplementedError

    @classmethod
    def format(cls) -> str:
        return f"wordvec-{cls.NOUN}"

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not folder.exists():
            raise UserError(f"{folder}: no such {cls.NOUN} folder.")
        found = format_of(folder)
        if found != cls.format():
            holds = f"it holds a {found}" if found else f"it has no {MANIFEST}"
            raise UserError(f"{folder} is not a finished wordvec {cls.NOUN} folder: {holds}.")
        with stored(folder / MANIFEST) as path:
            values = json.loads(path.read_bytes())
            if values["version"] > cls.VERSION:
                raise UserError(
                    f"{folder} has format version {values['version']}, and this release reads "
                    f"up to {cls.VERSION}. Upgrade wordvec."
                )
            return cls.model_validate(values)

    def write(self, folder: Path) -> None:
        values = {"format": self.format(), "version": self.VERSION} | self.model_dump(mode="json")
        write_text(folder / MANIFEST, json.dumps(values, ensure_ascii=False, indent=1) + "\n")
