"""`prepare`: documents in, a corpus out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wordvec.collection.current import only_current
from wordvec.collection.settings import MarkSettings, PrepareSettings
from wordvec.corpus.build import PrepareTask, build_corpus
from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.jobs.inputs import input_notes, left_out_facts
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.stage import Stage, Summary
from wordvec.jobs.tasks import run_tasks
from wordvec.reading.documents import check_sources
from wordvec.reading.inputs import Inputs
from wordvec.reading.sources import plan_tasks
from wordvec.storage.files import key_of
from wordvec.storage.output import Output, writing
from wordvec.storage.tasks import Task
from wordvec.storage.token_rules import TokenRules
from wordvec.text.tokenizer import rules_of


def prepare(inputs: Inputs, out: Path, settings: PrepareSettings) -> tuple[Corpus, Summary]:
    return prepare_with(inputs, out, rules_of(settings), settings)


def prepare_with(
    inputs: Inputs, out: Path, tokenizer: TokenRules, marks: MarkSettings
) -> tuple[Corpus, Summary]:
    stage = Stage("prepare", out)
    with writing(out, CorpusManifest) as output:
        if output.previous:  # new tokens would mean training all its models again
            version = output.previous.tokenizer.version
            tokenizer = tokenizer.model_copy(update={"version": version})
        return inputs.read(partial(_prepare, stage, output, tokenizer, marks))


def _prepare(
    stage: Stage,
    output: Output[CorpusManifest],
    tokenizer: TokenRules,
    marks: MarkSettings,
    inputs: Inputs,
) -> tuple[Corpus, Summary]:
    files, reading, out = inputs.files, inputs.reading, output.folder
    key = key_of(files, reading.defining(), tokenizer)
    if marks.mark_columns:
        key = key_of(key, marks.version_column, marks.deleted_column)
    nodes: set[str] = set()

    def run(waiting: Sequence[Task]) -> None:
        nodes.update(run_tasks(stage.name, waiting))

    advice: list[str] = []
    if finished := output.finished(key):
        corpus = Corpus(out, finished)
    else:
        advice = check_sources(files, reading, marks.mark_columns)
        require_visible(files[0].path, files[-1].path, out)
        tasks = [PrepareTask(out, p, reading, tokenizer) for p in plan_tasks(files, reading)]
        if marks.mark_columns:
            tasks = only_current(tasks, marks, run)
        corpus = build_corpus(output, tasks, key, run)
    rejected, listed_in = corpus.manifest.rejected_rows, out / corpus.manifest.rejected
    note = f"{corpus.documents:,} documents, {corpus.tokens():,} tokens"
    return corpus, stage.end(
        "unchanged" if finished else "done",
        "; ".join([note, *input_notes(inputs, rejected, listed_in), *advice]),
        files=len(files),
        left_out=left_out_facts(inputs),
        documents=corpus.documents,
        tokens=corpus.tokens(),
        shards=len(corpus.shards),
        rejected=rejected,
        rejects=str(listed_in),
        fingerprint=corpus.fingerprint,
        nodes=len(nodes),
    )
