"""Where sentences end, found from the tokens and the gaps between them."""

from collections.abc import Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from wordvec.text.characters import HAN, classes_of, code_points
from wordvec.text.tokenizer import Tokens

_PERIOD, _STOP, _CLOSER, _ABBREVIATION, _HAN = 1, 2, 3, 4, 5
_ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs etc cf fig eq vol pp inc ltd co corp approx al esp"
_ROLES = {
    ".": _PERIOD,
    **dict.fromkeys(["!", "?", "。"], _STOP),
    **dict.fromkeys("\"')]\u201d\u300d\u300f\u300b\u3011", _CLOSER),
    **dict.fromkeys(_ABBREVIATIONS.split(), _ABBREVIATION),
    **dict.fromkeys(_ABBREVIATIONS.title().split(), _ABBREVIATION),
    **dict.fromkeys("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", _ABBREVIATION),
}


def sentence_ends(tokens: Tokens, texts: Sequence[str]) -> np.ndarray:
    """True at the last token of each sentence: after a stop, before an empty line, at the end."""
    roles = np.fromiter(map(_ROLES.get, tokens.types, repeat(0)), np.uint8, len(tokens.types))
    roles[classes_of(code_points("".join(map(itemgetter(0), tokens.types)))) == HAN] = _HAN
    for at, type_ in enumerate(tokens.types):
        if type_[-2:-1] == "." and type_[-1].isalpha():  # e.g and U.S
            roles[at] = _ABBREVIATION
    role = roles[tokens.ids]
    gap = tokens.starts[1:] - tokens.ends[:-1]
    touching = gap == 0  # token i and token i + 1

    closing = (role == _PERIOD) | (role == _STOP) | (role == _CLOSER)
    stop = role == _PERIOD
    stop[1:] &= ~(touching & (role[:-1] == _ABBREVIATION))
    stop[:-1] &= ~touching | closing[1:] | (role[1:] == _HAN)  # not in example.org
    stop |= role == _STOP

    # The end comes after the quotes, brackets and further stops that touch a stop.
    carries = np.append(touching & closing[1:], False)
    last = np.zeros(len(role), bool)
    moving = np.flatnonzero(stop)
    while len(moving):
        goes_on = carries[moving]
        last[moving[~goes_on]] = True
        moving = moving[goes_on] + 1
        moving = moving[~stop[moving]]

    wide = np.flatnonzero(gap > 1)
    owners = np.searchsorted(tokens.bounds, wide, "right") - 1
    for index, owner in zip(wide.tolist(), owners.tolist(), strict=True):
        if texts[owner].count("\n", tokens.ends[index], tokens.starts[index + 1]) > 1:
            last[index] = True
    last[tokens.bounds[tokens.bounds > 0] - 1] = True
    return last
