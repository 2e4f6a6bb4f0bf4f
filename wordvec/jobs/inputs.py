"""Finding a job's input files."""

from collections.abc import Sequence
from pathlib import Path

from wordvec.jobs.display import say
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Source, find_sources


def find_inputs(inputs: Sequence[str], reading: ReadSettings, out: Path) -> tuple[Source, ...]:
    """Says which files are left out. A job never reads its own output."""
    files, ignored = (sources := find_sources(inputs, reading)).files, sources.ignored
    if ignored:
        say(f"left out {len(ignored):,} files of unknown format, such as {ignored[0]}")
    return tuple(file for file in files if not str(file.path).startswith(f"{out}/")) or files
