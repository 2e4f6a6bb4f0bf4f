"""How wordvec names the files beside a manifest: `<label>-<16 hex digits>.<suffix>`.

A manifest may come from anybody. It can name no other file, so none outside its own folder.
"""

import re
from typing import Annotated

from pydantic import AfterValidator

_KEY = r"[0-9a-f]{16}"
NAME = rf"[a-z]+-{_KEY}(\.(parquet|json|safetensors|arrow|bin))?"


def _matching(pattern: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"it names {text[:200]!r}, which is no file of its own folder")
        return text

    return AfterValidator(check)


Key = Annotated[str, _matching(_KEY)]
"""A hash that becomes part of a name."""

Name = Annotated[str, _matching(rf"(shards/)?{NAME}")]
"""A file or folder within a result's folder."""
