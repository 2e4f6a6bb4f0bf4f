"""`prepare`: documents in, a corpus out."""

from collections.abc import Sequence
from pathlib import Path

from wordvec.corpus.build import PrepareTask, build_corpus
from wordvec.corpus.corpus import Corpus, CorpusManifest
from wordvec.jobs.nodes import require_visible
from wordvec.jobs.stage import Stage, Summary
from wordvec.jobs.tasks import run_tasks
from wordvec.reading.documents import check_sources
from wordvec.reading.settings import ReadSettings
from wordvec.reading.sources import Source, plan_tasks
from wordvec.storage.files import key_of
from wordvec.storage.output import writing
from wordvec.text.settings import TokenizerSettings
from wordvec.text.tokenizer import rules_of


def prepare(
    files: Sequence[Source], out: Path, reading: ReadSettings, tokenizing: TokenizerSettings
) -> tuple[Corpus, Summary]:
    stage = Stage("prepare", out)
    tokenizer = rules_of(tokenizing)
    key = key_of(files, reading, tokenizer)
    nodes: set[str] = set()
    with writing(out, CorpusManifest) as output:
        if finished := output.finished(key):
            corpus = Corpus(out, finished)
        else:
            check_sources(files, reading)
            require_visible(files[0].path, files[-1].path, out)
            tasks = [PrepareTask(out, p, reading, tokenizer) for p in plan_tasks(files, reading)]
            corpus = build_corpus(
                output, tasks, key, lambda waiting: nodes.update(run_tasks(stage.name, waiting))
            )
    rejected, listed_in = corpus.manifest.rejected_rows, out / corpus.manifest.rejected
    note = f"{corpus.documents:,} documents, {corpus.tokens():,} tokens"
    return corpus, stage.end(
        "unchanged" if finished else "done",
        note + (f"; {rejected:,} rejected, see {listed_in}" if rejected else ""),
        files=len(files),
        documents=corpus.documents,
        tokens=corpus.tokens(),
        shards=len(corpus.shards),
        rejected=rejected,
        rejects=str(listed_in),
        fingerprint=corpus.fingerprint,
        nodes=len(nodes),
    )
