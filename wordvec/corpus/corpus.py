"""A corpus: the shards that one manifest names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from wordvec.corpus.shard import Shard
from wordvec.storage.files import key_of
from wordvec.storage.manifest import Manifest
from wordvec.storage.names import Name
from wordvec.storage.paths import locate
from wordvec.storage.token_rules import TokenRules

Split = Literal["all", "training", "held_out"]
"""Which of a corpus's windows are meant."""

_MOST_HELD_OUT = 0.05


class CorpusManifest(Manifest):
    NOUN = "corpus"
    VERSION = 2

    tokenizer: TokenRules
    shards: tuple[Shard, ...]
    rejected: Name
    rejected_rows: int
    tasks: tuple[Name, ...]
    """The receipts of the tasks that made the shards; they let a later run skip those tasks."""

    def paths(self) -> set[str]:
        shards = {path for s in self.shards for path in (s.windows_path, s.types_path)}
        return {*shards, *self.tasks, self.rejected}


class RowGroup(NamedTuple):
    shard: int
    number: int
    tokens: int


@dataclass(frozen=True)
class Corpus:
    folder: Path
    manifest: CorpusManifest

    @classmethod
    def open(cls, path: str | Path) -> "Corpus":
        folder = locate(path)
        return cls(folder, CorpusManifest.read(folder))

    @property
    def shards(self) -> tuple[Shard, ...]:
        return self.manifest.shards

    @property
    def fingerprint(self) -> str:
        """Changes with the text and the tokenizer, not with the files' names or dates."""
        return key_of([shard.key for shard in self.shards])

    @property
    def documents(self) -> int:
        return sum(shard.documents for shard in self.shards)

    @property
    def holds_out(self) -> bool:
        """False where chance put much of a small or repetitive corpus aside: all is trained on."""
        held_out = sum(sum(shard.held_out_groups) for shard in self.shards)
        return 0 < held_out <= _MOST_HELD_OUT * sum(sum(shard.groups) for shard in self.shards)

    def groups(self, split: Split = "all") -> list[RowGroup]:
        holds_out, found = self.holds_out, []
        for index, shard in enumerate(self.shards):
            for number, tokens in enumerate(shard.groups + shard.held_out_groups):
                is_held_out = holds_out and number >= len(shard.groups)
                if split in {"all", "held_out" if is_held_out else "training"}:
                    found.append(RowGroup(index, number, tokens))
        return found

    def tokens(self, split: Split = "all") -> int:
        return sum(group.tokens for group in self.groups(split))
