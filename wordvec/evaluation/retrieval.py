"""Search quality on a collection in the BEIR layout, beside BM25, TF-IDF and LSA."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from wordvec.cbow.vectors import unit_length
from wordvec.errors import UserError
from wordvec.evaluation.files import read_records, read_scored_pairs
from wordvec.models.embedder import Embedder
from wordvec.models.units import batches
from wordvec.nearest.contest import NO_MATCH, best_first
from wordvec.search.bm25 import K1, B
from wordvec.search.ranking import Ranker
from wordvec.search.rows import Rows
from wordvec.text.terms import terms_of
from wordvec.text.tokenizer import Tokenizer

Scorer = Callable[[slice], np.ndarray]
"""Scores (queries, documents) for some of the queries."""

_SCORES_AT_ONCE = 1 << 23
_MOST_LSA_DIM = 300
_JUDGED_ROWS = 100


class _Text(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str = Field(validation_alias=AliasChoices("_id", "id"))
    title: str | None = None
    text: str | None


class RetrievalSet(NamedTuple):
    documents: list[str]
    queries: list[str]
    gains: list[dict[int, float]]
    """For each query, its relevant documents' grades. Those not in the corpus have keys < 0."""
    own_rows: Mapping[int, int] = {}
    """For a query that is itself a document, as in ArguAna: that row, which is no hit."""


def _find(folder: Path, *names: str) -> Path:
    for name in names:
        if found := sorted(folder.glob(f"{name}*")):
            return found[0]
    raise UserError(f"{folder} is not in the BEIR layout: it has no {names[0]}.")


def read_retrieval_set(folder: Path, encoding: str | None = None) -> RetrievalSet:
    documents, asked = (
        read_records(_find(folder, name), _Text, encoding)
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    queries = {query.id: query.text or "" for query in asked}
    rows = {document.id: row for row, document in enumerate(documents)}
    gains: dict[str, dict[int, float]] = {}
    judgements = _find(folder, "qrels/test.tsv", "qrels/dev.tsv")
    for query, document, grade in read_scored_pairs(judgements, encoding):
        if grade > 0 and query in queries:
            gains.setdefault(query, {})[rows.setdefault(document, -len(rows))] = grade
    if not any(row >= 0 for grades in gains.values() for row in grades):
        raise UserError(f"{folder}: no judgement matches both a query's id and a document's.")
    texts = ["\n\n".join(filter(None, (d.title, d.text))) for d in documents]
    own_rows = {
        number: row
        for number, query in enumerate(gains)
        if (row := rows.get(query, -1)) >= 0
        and row not in gains[query]
        and _is_same_text(queries[query], texts[row])
    }
    return RetrievalSet(texts, [queries[query] for query in gains], list(gains.values()), own_rows)


def _is_same_text(query: str, document: str) -> bool:
    """Ids alone do not tell: many sets number their queries and their documents from 1."""
    asked, whole = " ".join(query.split()), " ".join(document.split())
    return asked in whole and 2 * len(asked) > len(whole)


def baseline_terms(texts: Sequence[str], tokenizer: Tokenizer) -> list[list[str]]:
    """Snowball stems, and for Chinese the words with their characters."""
    result: list[list[str]] = []
    for batch in batches(texts, 1 << 22):
        tokens = tokenizer.tokenize(texts[batch])
        terms = list(map(terms_of, tokens.types))
        for ids in np.split(tokens.ids, tokens.bounds[1:-1]):
            result.append([term for id_ in ids.tolist() for term in terms[id_]])
    return result


def bm25_scorer(documents: list[list[str]], queries: list[list[str]]) -> Scorer:
    import bm25s

    index = bm25s.BM25(k1=K1, b=B, method="lucene")
    index.index(documents, show_progress=False)
    nothing = np.zeros(len(documents), np.float32)
    return lambda some: np.stack([index.get_scores(q) if q else nothing for q in queries[some]])


def cosine_scorer(documents: np.ndarray, queries: np.ndarray) -> Scorer:
    return lambda some: queries[some] @ documents.T


def _tfidf_and_lsa(
    documents: list[list[str]], queries: list[list[str]], dim: int
) -> dict[str, Scorer]:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    weighting = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    sparse_documents = weighting.fit_transform(documents)
    sparse_queries, columns = weighting.transform(queries), sparse_documents.T.tocsr()
    svd = TruncatedSVD(min(dim, *sparse_documents.shape), random_state=0).fit(sparse_documents)
    dense = (unit_length(svd.transform(matrix)) for matrix in (sparse_documents, sparse_queries))
    return {
        "tfidf": lambda some: (sparse_queries[some] @ columns).toarray(),
        "lsa": cosine_scorer(*dense),
    }


def per_query(scorer: Scorer, data: RetrievalSet) -> np.ndarray:
    """(queries, 3): nDCG@10, recall@100, and the reciprocal rank within the first 100."""
    discounts = 1 / np.log2(np.arange(2, 12))
    step, results = max(1, _SCORES_AT_ONCE // len(data.documents)), []
    for first in range(0, len(data.queries), step):
        some = slice(first, first + step)
        for number, scores in enumerate(scorer(some), first):
            gains = data.gains[number]
            if number in data.own_rows:
                scores[data.own_rows[number]] = NO_MATCH
            matches_nothing = not scores[scores > NO_MATCH].any()
            best = [] if matches_nothing else best_first(scores, _JUDGED_ROWS).tolist()
            found = np.array([gains.get(row, 0) for row in best])
            ideal = sorted(gains.values(), reverse=True)[:10]
            ndcg = found[:10] @ discounts[: len(found)] / (ideal @ discounts[: len(ideal)])
            reciprocal = 1 / (1 + (found > 0).argmax()) if found.any() else 0
            results.append((ndcg, np.count_nonzero(found) / len(gains), reciprocal))
    return np.array(results)


def search_scorers(data: RetrievalSet, model: Embedder) -> dict[str, Scorer]:
    """The vectors alone, as an index would use them, and what `search` does."""
    rows = Rows.of_texts(data.documents, model)
    ranker, queries = Ranker(rows, model), data.queries

    def hybrid(some: slice) -> np.ndarray:
        scores = np.full((len(queries[some]), len(rows)), NO_MATCH, np.float32)
        for own_scores, text in zip(scores, queries[some], strict=True):
            best = ranker.rank(ranker.reader.read(text), _JUDGED_ROWS + 1)  # one may be the query
            own_scores[best.rows] = best.scores
        return scores

    vectors = rows.vectors(np.arange(len(rows)))
    return {"model": cosine_scorer(vectors, model.encode(queries)), "hybrid": hybrid}


def retrieval_quality(data: RetrievalSet, model: Embedder) -> dict[str, float]:
    documents = baseline_terms(data.documents, model.tokenizer)
    queries = baseline_terms(data.queries, model.tokenizer)
    scorers = search_scorers(data, model) | {"bm25": bm25_scorer(documents, queries)}
    scorers |= _tfidf_and_lsa(documents, queries, min(model.dim, _MOST_LSA_DIM))
    return {
        f"{system}/{measure}": float(value)
        for system, scorer in scorers.items()
        for measure, value in zip(
            ("ndcg_at_10", "recall_at_100", "mrr"), per_query(scorer, data).mean(0), strict=True
        )
    }
