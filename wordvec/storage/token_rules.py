"""What a corpus and a model store of their tokenizer. The same rules give the same tokens."""

from typing import Literal

from wordvec.storage.manifest import Record

TokenizerKind = Literal["auto", "whitespace", "characters"]

UserWords = tuple[tuple[str, int | None], ...]
"""Words, each with its frequency if the user gave one."""


class TokenRules(Record):
    kind: TokenizerKind = "auto"
    user_words: UserWords = ()
