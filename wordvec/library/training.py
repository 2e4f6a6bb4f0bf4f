"""`train_cbow`, `train_elmo` and `tune`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any, cast
from uuid import uuid4

from wordvec.cbow.settings import CbowSettings
from wordvec.corpus.corpus import Corpus
from wordvec.elmo.settings import ElmoSettings
from wordvec.jobs import train as jobs
from wordvec.library.calls import (
    Model,
    as_threads,
    has_cluster,
    progress_shown,
    remove_with,
    run_job,
    stored_model,
)
from wordvec.library.corpora import source_of
from wordvec.library.data import items_of, paths_in, write_rows
from wordvec.library.keywords import Keywords
from wordvec.models.embedder import Embedder
from wordvec.models.opening import open_embedder
from wordvec.reading.settings import ReadSettings
from wordvec.storage.files import remove_folder, write_text
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import check_writable
from wordvec.storage.paths import locate
from wordvec.text.settings import TokenizerSettings
from wordvec.tuning.settings import TuneSettings

if TYPE_CHECKING:
    from wordvec.models.cbow_model import CbowModel
    from wordvec.models.elmo_model import ElmoModel

_Settings = CbowSettings | ElmoSettings | TuneSettings


def train_cbow(
    data: Any, *, out: str | Path | None = None, progress: bool = True, **settings: Any
) -> "CbowModel":
    """Train word vectors on texts, lists of tokens, a column, a table, paths or a Ray Dataset.

    The settings are those of `wordvec train cbow` and `prepare`, such as `dim`, `window`, `epochs`,
    `min_count` and `phrases`. Without `out`, the model is lost unless you `save` it.
    """
    return cast("CbowModel", _fit(CbowSettings, None, data, out, progress, settings))


def train_elmo(
    data: Any, *, out: str | Path | None = None, progress: bool = True, **settings: Any
) -> "ElmoModel":
    """Train contextual vectors on any data that `train_cbow` takes.

    The settings are those of `wordvec train elmo` and `prepare`, such as `size` and `max_minutes`.
    """
    return cast("ElmoModel", _fit(ElmoSettings, None, data, out, progress, settings))


def tune(
    model: Model,
    data: Any,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> "CbowModel | ElmoModel":
    """A new model that searches these documents better. `data` is as for `train_cbow`.

    The settings are those of `wordvec tune`. `pairs` may also be (query, text) pairs or a table.
    """
    return _fit(TuneSettings, model, data, out, progress, settings)


def _fit(
    kind: type[_Settings],
    model: Model | None,
    data: Any,
    out: str | Path | None,
    progress: bool,
    given: dict[str, Any],
) -> "CbowModel | ElmoModel":
    with TemporaryDirectory(prefix="wordvec-") as name, progress_shown(progress):
        scratch = Path(name)
        keywords = Keywords(_on_disk(given, scratch), kind, TokenizerSettings, ReadSettings)
        settings = keywords.of(kind)
        first = model if kind is TuneSettings else given.get("init_from")
        parent = None if first is None else stored_model(first, scratch).model
        source = source_of(data, keywords, settings, parent)
        if not source.on_ray:
            settings = as_threads(settings)
        uses_torch = not isinstance(settings, CbowSettings) or settings.objective == "softmax"

        folder = locate(out) if out else Path(mkdtemp(prefix="wordvec-"))
        check_writable(folder, ModelManifest)
        try:
            # A cluster's nodes see what lies beside the model, and no temporary folder.
            place = folder.parent if out and source.on_ray and has_cluster() else scratch
            with _corpus_folder(place) as corpus_folder:
                job = partial(_train, source.corpus(corpus_folder), parent, folder, settings)
                run_job(job, on_ray=source.on_ray, uses_torch=uses_torch)
            trained = ModelFolder.open(folder)
        except BaseException:
            if not out:
                remove_folder(folder)
            raise
    if not out:
        remove_with(trained, folder)
    return open_embedder(trained, "cpu" if source.on_ray else settings.device)


def _train(
    corpus: Callable[[], Corpus], parent: ModelFolder | None, out: Path, settings: _Settings
) -> None:
    if isinstance(settings, TuneSettings):
        assert parent
        jobs.tune(parent, corpus(), out, settings)
    else:
        jobs.train(corpus(), out, settings, parent)


@contextmanager
def _corpus_folder(place: Path) -> Iterator[Path]:
    folder = place / f".wordvec-corpus-{uuid4().hex[:16]}"
    write_text(folder / ".scratch", "")  # so that the folder exists on any storage
    try:
        yield folder
    finally:
        remove_folder(folder)


def _on_disk(given: dict[str, Any], scratch: Path) -> dict[str, Any]:
    """With the models and pairs that were given in memory as paths."""
    settings = dict(given)
    for name in ("init_from", "word_vectors"):
        if isinstance(settings.get(name), Embedder):
            settings[name] = str(stored_model(settings[name], scratch).model.folder)
    if (pairs := settings.get("pairs")) is not None and paths_in(pairs) is None:
        write_rows(map(_as_row, items_of(pairs)), scratch / "pairs")
        settings["pairs"] = str(scratch / "pairs")
    return settings


def _as_row(pair: Any) -> Mapping[str, Any]:
    if isinstance(pair, Mapping):
        return pair
    if isinstance(pair, str) or len(pair) != 2:
        raise TypeError("pairs takes a list of (query, text) pairs, a table or a path")
    return {"query": pair[0], "text": pair[1]}
