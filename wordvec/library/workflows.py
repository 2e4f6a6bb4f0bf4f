"""`embed` and `run`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wordvec.api import FoundModel
from wordvec.collection.settings import EmbedSettings
from wordvec.jobs import embed as jobs
from wordvec.jobs.dataset import is_dataset
from wordvec.library.calls import (
    Model,
    as_threads,
    progress_shown,
    run_job,
    stored_model,
    wants_ray,
)
from wordvec.library.data import paths_in, rows_of, write_rows
from wordvec.library.keywords import Keywords, plain
from wordvec.reading.inputs import Inputs
from wordvec.reading.settings import ReadSettings
from wordvec.storage.paths import locate
from wordvec.workflow.file import find_workflow, read_values, workflow_of
from wordvec.workflow.settings import Workflow


def embed(
    model: Model, data: Any, out: str | Path, *, progress: bool = True, **settings: Any
) -> dict[str, Any]:
    """Write the vectors of a whole collection to the folder `out`. Returns the job's summary.

    `data` is paths, a table, dicts, or texts. A text's id is its key in a dict, its index in a
    Series, or else its position. The settings are those of `wordvec embed`, such as `keep`.
    """
    if is_dataset(data):
        raise TypeError("embed takes no Ray Dataset; give it the folder of its write_parquet(...)")
    keywords, folder = Keywords(settings, EmbedSettings, ReadSettings), locate(out)
    embedding, paths = keywords.of(EmbedSettings), paths_in(data)
    with TemporaryDirectory(prefix="wordvec-") as name, progress_shown(progress):
        found, rows = stored_model(model, Path(name)), Path(name, "rows")
        if paths is None:
            write_rows(rows_of(data), rows)
        inputs = Inputs.find(paths or [str(rows)], keywords.of(ReadSettings), folder)
        on_ray = paths is not None and wants_ray(inputs, embedding)
        job = partial(_embed, found, inputs, folder, embedding if on_ray else as_threads(embedding))
        return run_job(job, on_ray=on_ray)


def run(
    workflow: str | Path | Mapping[str, Any], *overrides: str, progress: bool = True, **keys: Any
) -> dict[str, Any]:
    """Run a workflow: a file, a ready one's name, or its keys as a dict. Returns its summary.

    Override it as on the command line, `"cbow.dim=300"`, or by keyword: `input=folder`,
    `cbow={"dim": 300}`, `tune=False`.
    """
    is_keys = isinstance(workflow, Mapping)
    values = plain(workflow) if is_keys else read_values(find_workflow(str(workflow)))
    for key, value in plain(keys).items():
        are_sections = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = _with_underscores(values[key]) | value if are_sections else value
    with progress_shown(progress):
        return run_job(partial(_run, workflow_of(values, overrides)), on_ray=True)


def _with_underscores(section: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in section.items()}


def _embed(model: FoundModel, inputs: Inputs, out: Path, settings: EmbedSettings) -> dict[str, Any]:
    return jobs.embed(model, inputs, out, settings)[1].as_json()


def _run(workflow: Workflow) -> dict[str, Any]:
    from wordvec.workflow.run import run_workflow

    return run_workflow(workflow).summary
