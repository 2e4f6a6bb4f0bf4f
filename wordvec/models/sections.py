"""Chunks that keep to a document's sections, each read after its title and its heading.

A section begins a text, or follows two empty lines. Its first line is its heading, unless that is
long. The first section's heading is the title.
"""

from collections.abc import Sequence

import numpy as np

from wordvec.corpus.windows import Windows, cut_runs, offsets_of, spread
from wordvec.text.characters import code_points
from wordvec.text.tokenizer import Tokens

_LONGEST_HEADING = 32  # tokens


def section_chunks(
    tokens: Tokens, texts: Sequence[str], sentence_ends: np.ndarray, chunk_tokens: int
) -> tuple[np.ndarray, Windows]:
    """The chunks' bounds among the tokens, and a window of what is read for each."""
    breaks = _line_breaks(tokens, texts)
    starts_a_text = np.zeros(len(breaks), bool)
    starts_a_text[tokens.bounds] = True
    bounds = np.flatnonzero(starts_a_text | (breaks > 2))
    starts, ends = bounds[:-1], bounds[1:]
    line_starts = np.flatnonzero(starts_a_text | (breaks > 0))
    heading_lengths = line_starts[np.searchsorted(line_starts, starts, "right")] - starts
    heading_lengths[heading_lengths > _LONGEST_HEADING] = 0

    # A heading with no text of its own stays with the section after it.
    is_joined = np.append(False, starts + heading_lengths == ends) & ~starts_a_text[bounds]
    chunks = cut_runs(bounds[~is_joined], np.flatnonzero(sentence_ends) + 1, chunk_tokens)

    firsts = chunks[:-1]
    own = np.searchsorted(starts, firsts, "right") - 1
    text_starts = tokens.bounds[np.searchsorted(tokens.bounds, firsts, "right") - 1]
    title = np.searchsorted(starts, text_starts)
    run_starts = np.stack([starts[title], starts[own], firsts], 1)
    run_lengths = np.stack(
        [heading_lengths[title], heading_lengths[own] * (own != title), np.diff(chunks)], 1
    )
    run_lengths[:, :2] = np.minimum(run_lengths[:, :2], firsts[:, None] - run_starts[:, :2])
    read = spread(run_starts.ravel(), run_lengths.ravel())
    return chunks, Windows(tokens.ids[read], offsets_of(run_lengths.sum(1)), sentence_ends[read])


def _line_breaks(tokens: Tokens, texts: Sequence[str]) -> np.ndarray:
    """How many stand before each token, with a last 0. The count at a text's start is unused."""
    counts = np.zeros(len(tokens.ids) + 1, np.int64)
    for text, first, stop in zip(texts, tokens.bounds[:-1], tokens.bounds[1:], strict=True):
        before = np.searchsorted(
            np.flatnonzero(code_points(text) == ord("\n")), tokens.starts[first:stop]
        )
        counts[first + 1 : stop] = np.diff(before)
    return counts
