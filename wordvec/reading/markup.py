"""HTML inside a text column or a line of text: removing it, and noticing it."""

import re
from itertools import compress

from wordvec.reading.batch import Documents, Reject
from wordvec.reading.columns import find_column
from wordvec.reading.settings import ReadSettings

_HTML = re.compile(
    r"&(amp|lt|gt|quot|nbsp|#\d+|#x[0-9a-f]+);|<br ?/?>|</(a|b|div|em|i|li|p|span|strong|td)>",
    re.IGNORECASE,
)
_NOTICED_SHARE = 0.01


def holds_html(batch: Documents) -> bool:
    found = sum(_HTML.search(text, 0, 2000) is not None for text in batch.texts)
    return found > _NOTICED_SHARE * len(batch.texts)


def remove_html(batch: Documents, settings: ReadSettings) -> None:
    """From the texts, and from the other copies of the text columns."""
    from wordvec.reading.html_text import without_html

    batch.texts = list(map(without_html, batch.texts))
    for name, values in batch.extra.items():
        if find_column(name, settings.text_column):
            batch.extra[name] = [without_html(v) if isinstance(v, str) else v for v in values]

    has_text = list(map(bool, batch.texts))
    for at in [at for at, has in enumerate(has_text) if not has]:
        own_values = {name: values[at] for name, values in batch.extra.items()}
        id_ = batch.ids[at] if batch.ids else None
        batch.rejects.append(Reject(batch.lines[at], "no text", id_, own_values))
    batch.texts = list(compress(batch.texts, has_text))
    batch.lines = list(compress(batch.lines, has_text))
    batch.ids = None if batch.ids is None else list(compress(batch.ids, has_text))
    batch.extra = {name: list(compress(values, has_text)) for name, values in batch.extra.items()}
