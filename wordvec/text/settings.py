"""How text is cut into tokens."""

from wordvec.settings import Settings
from wordvec.storage.token_rules import TokenizerKind


class TokenizerSettings(Settings):
    tokenizer: TokenizerKind = "auto"
    """`auto` finds words and segments Chinese; `whitespace` takes text that is already cut; `characters` makes each Chinese character a word."""  # noqa: E501
    user_dictionary: str | None = None
    """A UTF-8 file of Chinese words to keep whole, one a line, in jieba's format."""
