"""The words that a mistyped word may have been."""

from string import ascii_lowercase

_SHORTEST, _LONGEST = 4, 30
_FREELY_CHANGED = 5


def respellings(word: str) -> list[str]:
    """The words one slip away. Almost any short word is near another, so those get fewer."""
    word = word.lower()
    if not (word.isalpha() and word.isascii() and _SHORTEST <= len(word) <= _LONGEST):
        return []
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    found = [left + right[1] + right[0] + right[2:] for left, right in cuts[:-2]]
    found += [left + letter + right for left, right in cuts for letter in ascii_lowercase]
    if len(word) >= _FREELY_CHANGED:
        letters = ["", *ascii_lowercase]
        found += [left + letter + right[1:] for left, right in cuts[:-1] for letter in letters]
    return sorted(set(found) - {word})
