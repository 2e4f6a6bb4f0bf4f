"""`import` and `export`: models from and for other tools."""

from pathlib import Path

import numpy as np

from wordvec.cbow import formats
from wordvec.cbow.imported import phrases_of
from wordvec.cbow.vectors import WordVectors
from wordvec.corpus.phrases import PHRASES
from wordvec.corpus.vocabulary import Vocabulary
from wordvec.errors import UserError
from wordvec.models.opening import finish
from wordvec.models.settings import ExportFormat, ImportSettings, InitialState
from wordvec.storage.files import content_key, key_of
from wordvec.storage.model_folder import ModelFolder, ModelManifest
from wordvec.storage.output import writing
from wordvec.storage.tables import write_table
from wordvec.storage.tensors import write_tensors
from wordvec.storage.token_rules import TokenRules
from wordvec.text.tokenizer import Tokenizer, rules_of


def import_model(path: Path, out: Path, settings: ImportSettings) -> ModelFolder:
    tokenizer = rules_of(settings)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder.")
    with writing(out, ModelManifest) as output:
        if path.suffix in {".hdf5", ".h5"}:
            raise UserError(
                f"{path}: give the folder that holds these weights and their options file."
            )
        if path.is_dir() and not (path / formats.VECTORS_TSV).exists():
            manifest = _import_elmo(path, out, settings.initial_state)
        else:
            manifest = _import_vectors(path, out, settings.encoding, tokenizer)
        model = finish(ModelFolder(out, manifest.model_copy(update={"tokenizer": tokenizer})))
        output.commit(model.manifest)
    return model


def _import_vectors(path: Path, out: Path, encoding: str, rules: TokenRules) -> ModelManifest:
    words, values, cut_words = formats.read_vectors_file(path, encoding)
    first_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        first_rows.setdefault(word, row)
    repeats = len(words) - len(first_rows)
    sources = [path / formats.VECTORS_TSV, path / formats.METADATA_TSV] if path.is_dir() else [path]
    key = key_of(content_key(*sources), encoding, rules)
    files = {"words": f"words-{key}.parquet", "vectors": f"vectors-{key}.safetensors"}
    # These files list the commonest word first and give no counts; Zipf's law stands in for them.
    counts = 5 * len(first_rows) // np.arange(1, len(first_rows) + 1)
    Vocabulary.of(list(first_rows), counts).write(out / files["words"])
    write_tensors(
        out / files["vectors"], {"words": values[list(first_rows.values())] if repeats else values}
    )
    if len(phrases := phrases_of(list(first_rows), Tokenizer(rules)).table):
        files[PHRASES] = f"{PHRASES}-{key}.parquet"
        write_table(out / files[PHRASES], phrases)
    return ModelManifest(
        inputs=key,
        kind="cbow",
        any_case=True,
        architecture={"dim": values.shape[1], "subwords": False},
        files=files,
        metrics={"vocabulary": len(first_rows), "repeated_words": repeats, "cut_words": cut_words},
    )


def _import_elmo(folder: Path, out: Path, initial_state: InitialState) -> ModelManifest:
    from wordvec.elmo import hdf5
    from wordvec.training.stepper import to_arrays

    sources = hdf5.find_files(folder)
    network = hdf5.read_published(*sources)
    if initial_state == "warmed":
        hdf5.warm_up(network)
    key = key_of(content_key(*sources), initial_state)
    files = {"network": f"network-{key}.safetensors"}
    write_tensors(out / files["network"], to_arrays(network))
    return ModelManifest(
        inputs=key, kind="elmo", architecture=network.shape.model_dump(), files=files
    )


def export_model(
    model: ModelFolder, format_: ExportFormat, out: Path, min_count: int | None = None
) -> int:
    """Returns how many rare words were left out.

    Nothing that exists is overwritten: it cannot be known who wrote it.
    """
    model.require("elmo" if format_ == "elmo-hdf5" else "cbow", f"--format {format_}")
    is_folder = format_ in {"elmo-hdf5", "projector"}
    if out.exists() and not (is_folder and out.is_dir() and not any(out.iterdir())):
        raise UserError(f"{out} exists already; remove it or choose another path.")
    if format_ == "elmo-hdf5":
        from wordvec.elmo.encoder import read_network
        from wordvec.elmo.hdf5 import write_published

        write_published(read_network(model), out)
        return 0
    vectors = WordVectors(model)
    if not (count := vectors.exported_words(min_count)):
        raise UserError(f"no word occurs {min_count} times; lower --min-count.")
    exported = formats.Vectors(vectors.words[:count], vectors.vectors[:count])
    formats.write_vectors_file(out, exported, format_)
    return len(vectors) - count
