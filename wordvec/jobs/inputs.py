"""What the summaries of `prepare` and `embed` say of their input."""

from pathlib import Path
from typing import Any

from wordvec.reading.inputs import Inputs

_KINDS_IN_A_NOTE, _FILES_OF_A_KIND = 8, 20


def input_notes(inputs: Inputs, rejected: int, listed_in: Path) -> list[str]:
    """What was not used."""
    notes = [f"{rejected:,} rejected, see {listed_in}"] if rejected else []
    kinds = [f"{len(paths):,} {kind}" for kind, paths in inputs.left_out_by_kind().items()]
    if kinds:
        listed = ", ".join(kinds[:_KINDS_IN_A_NOTE])
        more = " and others" if len(kinds) > _KINDS_IN_A_NOTE else ""
        notes.append(f"files left out: {listed}{more}")
    return notes


def left_out_facts(inputs: Inputs) -> dict[str, dict[str, Any]]:
    """For each kind of file that was left out: how many they are, and the first of them."""
    return {
        kind: {"count": len(paths), "files": list(map(str, paths[:_FILES_OF_A_KIND]))}
        for kind, paths in inputs.left_out_by_kind().items()
    }
