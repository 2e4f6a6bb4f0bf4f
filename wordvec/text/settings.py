"""How text is cut into tokens."""

from typing import Self

from pydantic import model_validator

from wordvec.settings import Settings
from wordvec.storage.token_rules import TokenizerKind


class TokenizerSettings(Settings):
    tokenizer: TokenizerKind = "auto"
    """`auto` finds words and segments Chinese; `whitespace` takes text that is already cut; `characters` makes each Chinese character a word."""  # noqa: E501
    user_dictionary: str | None = None
    """A UTF-8 file of Chinese words to keep whole, one a line, in jieba's format."""
    exact_tokens: bool = False
    """With `whitespace`: every token is a word just as it stands, with its case and its signs."""

    @model_validator(mode="after")
    def _exact_tokens_are_given(self) -> Self:
        if self.exact_tokens and self.tokenizer != "whitespace":
            raise ValueError("--exact-tokens needs --tokenizer whitespace")
        return self
