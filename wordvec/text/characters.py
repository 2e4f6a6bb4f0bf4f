"""The class of each code point, as bit flags, looked up for whole arrays at once."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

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

# PDF files often hold these radicals in place of the characters. NFKC maps only the Kangxi ones.
RADICALS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻬⻮⻰⻳",
    "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齿龙龟",
)


class CodeTable:
    """A number above 0 for each code point. It is filled as they turn up, to keep starts quick."""

    def __init__(self, number_of: Callable[[str], int], dtype: type[np.integer]) -> None:
        self._number_of, self._table = number_of, np.zeros(0x110000, dtype)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        numbers = self._table.take(codes)
        if numbers.all():
            return numbers
        for code in set(codes[numbers == 0].tolist()):
            self._table[code] = self._number_of(chr(code))
        return self._table.take(codes)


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


def text_of(codes: np.ndarray) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


@cache
def simplified(character: str) -> str:
    """A traditional Chinese character in its simplified form; any other as it is."""
    simple = _simplifier().convert(character) if is_han(character) else character
    return simple if len(simple) == 1 else character


def _plain_code(character: str) -> int:
    plain = unicodedata.normalize("NFKC", character.translate(RADICALS))
    if len(plain) != 1 or character == "，":  # that comma is never part of a number
        plain = character
    return ord(simplified(plain)) or ord(" ")


classes_of = CodeTable(_class_of, np.uint8)

plain_codes = CodeTable(_plain_code, np.uint32)
"""The usual character in place of a full-width one, a radical or a traditional one."""
