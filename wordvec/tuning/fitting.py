"""From a model and a sample of text to a table of terms."""

from dataclasses import replace

import numpy as np
import torch

from wordvec.corpus.windows import Windows
from wordvec.models.embedder import Embedder
from wordvec.models.term_runs import count_terms
from wordvec.models.term_table import TermTable
from wordvec.storage.progress import Progress
from wordvec.storage.tables import read_table
from wordvec.training import loop
from wordvec.training.group import Group
from wordvec.training.vocabulary import check_fits
from wordvec.training.workspace import Workspace
from wordvec.tuning.context import CONTEXT_SHARE, fitted_context
from wordvec.tuning.contrastive import ContrastiveLearner, Pairs
from wordvec.tuning.necessity import necessity
from wordvec.tuning.sample import LEAD, SATURATION, Terms, Texts, read_sample
from wordvec.tuning.settings import TuneSettings
from wordvec.tuning.start import first_rows
from wordvec.tuning.teacher import Teacher, with_teacher

_ROW_LENGTH = 4  # at the start; the learning rate is measured against it
_PADDING = 0.5  # of the documents' mean length
_MEASURED_DOCUMENTS = 5000
_COSINE_WEIGHT, _TAUGHT_COSINE_WEIGHT = 0.9, 3.0


def fit(embedder: Embedder, workspace: Workspace, settings: TuneSettings, group: Group) -> Progress:
    """Give the embedder its table, and the pooling that goes with it."""
    torch.set_num_threads(group.threads)
    torch.manual_seed(settings.seed)
    embedder.table = None
    embedder.pooling = embedder.fitted_pooling(workspace.corpus)
    sample = read_sample(workspace.corpus, workspace.lookup(), settings)
    pair_texts = _pair_texts(embedder, workspace) if settings.pairs else []
    terms = Terms(sample, pair_texts, settings)
    check_fits(4 * 4 * len(terms) * settings.dim, "lower --max-vocab or --dim")
    documents = terms.runs_of(sample)
    documents = documents.take(np.flatnonzero(documents.lengths))
    matrix = terms.weighted(count_terms(documents, len(terms), LEAD))

    width = settings.dim - 1
    rows = torch.zeros(len(terms), width, device=group.device)
    if not workspace.has_checkpoint:
        if group.rank == 0:
            rows = first_rows(matrix, terms, sample, embedder, width, group.device)
        group.all_reduce(rows)
        if settings.teacher:
            rows = with_teacher(
                rows, Teacher(settings.teacher, group), terms, sample, settings.seed
            )
    pairs = _usable_pairs(*map(terms.runs_of, pair_texts)) if pair_texts else None
    rows = torch.nn.functional.pad(_ROW_LENGTH * rows, (0, 1))  # no gradient reaches these zeros
    learner = ContrastiveLearner(rows, terms, documents, matrix, pairs, settings, group)
    state, progress = loop.follow(learner.course(), learner, workspace, settings, group)

    learned = state["rows"]
    sums = matrix[:_MEASURED_DOCUMENTS] @ learned
    embedder.table = TermTable(
        keys=terms.keys,
        rows=learned * terms.weights[:, None],
        saturation=SATURATION,
        lead=LEAD,
        padding=_PADDING * float(np.linalg.norm(sums, axis=1).mean()),
        unseen_length=terms.unseen_weight * float(np.linalg.norm(learned, axis=1).mean()),
        context_share=CONTEXT_SHARE,
        cosine_weight=_TAUGHT_COSINE_WEIGHT if settings.teacher else _COSINE_WEIGHT,
        necessity=necessity(pairs, len(terms)) if pairs else None,
    )
    if embedder.has_context:
        embedder.pooling = fitted_context(embedder, embedder.table, sample)
    else:
        no_context = np.zeros_like(embedder.pooling.mix)
        embedder.pooling = replace(embedder.pooling, mix=no_context, projection=None)
    return progress


def _pair_texts(embedder: Embedder, workspace: Workspace) -> list[Texts]:
    """The queries, and their answers."""
    table = read_table(workspace.path("pairs", "parquet"))
    columns = (embedder.tokenizer.tokenize(table[name].to_pylist()) for name in ("query", "text"))
    return [Texts(tokens.types, Windows(tokens.ids, tokens.bounds)) for tokens in columns]


def _usable_pairs(queries: Windows, answers: Windows) -> Pairs | None:
    usable = np.flatnonzero((queries.lengths > 0) & (answers.lengths > 0))
    return Pairs(queries.take(usable), answers.take(usable)) if len(usable) else None
