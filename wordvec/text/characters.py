"""The class of each code point, as bit flags, looked up for whole arrays at once."""

import unicodedata

import numpy as np

SPACE = 1
LETTER = 2
DIGIT = 4
HAN = 8
MARK = 16  # belongs to the character before it
APOSTROPHE = 32
SEPARATOR = 64  # inside a number: 3.14 or 1,000
SYMBOL = 128

_INVISIBLE_SPACES = (
    "\u200b\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
)
_HAN_RANGES = (
    (0x3007, 0x3007),
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_SKIN_TONES = range(0x1F3FB, 0x1F400)

# Filled as code points turn up: classing all of Unicode would delay every start.
_table = np.zeros(0x110000, np.uint8)


def is_han(character: str) -> bool:
    code = ord(character)
    return code >= 0x3007 and any(low <= code <= high for low, high in _HAN_RANGES)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "Z" or category in {"Cc", "Cs"} or character in _INVISIBLE_SPACES:
        return SPACE
    if is_han(character):
        return HAN
    if category[0] == "M" or category == "Cf" or ord(character) in _SKIN_TONES:
        return MARK
    if character in "'\u2019\uff07":
        return APOSTROPHE
    if character in ".,\uff0e":
        return SEPARATOR
    return {"L": LETTER, "N": DIGIT}.get(category[0], SYMBOL)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def classes_of(codes: np.ndarray) -> np.ndarray:
    classes = _table.take(codes)
    if classes.all():
        return classes
    for code in np.unique(codes[classes == 0]).tolist():
        _table[code] = _class_of(chr(code))
    return _table.take(codes)
