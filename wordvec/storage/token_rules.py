"""What a corpus and a model store of their tokenizer. The same rules give the same tokens."""

from typing import Final, Literal

from pydantic import Field

from wordvec.storage.manifest import Record

TokenizerKind = Literal["auto", "whitespace", "characters"]
TermKind = Literal["words", "stems"]
"""What a model's search terms are. Releases before 0.3 had only whole words."""

UserWords = tuple[tuple[str, int | None], ...]
"""Words, each with its frequency if the user gave one."""


LATEST_TOKENS: Final = 2


class TokenRules(Record):
    kind: TokenizerKind = "auto"
    user_words: UserWords = ()
    exact: bool = Field(False, exclude_if=lambda exact: not exact)
    """Every token is a word, just as it stands."""
    version: Literal[1, 2] = Field(1, exclude_if=lambda version: version == 1)
    """Version 2 keeps names such as `C++` whole, and segments Chinese however it is written."""
