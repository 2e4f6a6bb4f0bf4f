"""What a CBOW model answers about words, beside gensim on the same vectors."""

import pickle

import numpy as np
import pytest

import wordvec
from tests.support import TOPICS, documents
from wordvec.cbow import neighbours
from wordvec.cbow.vectors import unit_length


@pytest.fixture(scope="module")
def model(cbow):
    return wordvec.load(cbow.folder)


def test_it_is_a_collection_of_counted_words(model):
    assert list(model) == model.words
    assert model.count("Ship") == sum(row["text"].count("ship") for row in documents(2000))
    assert model.count("zorblax") == 0
    np.testing.assert_array_equal(model[model.words[:3]], model.vectors[:3])
    assert model.to_gensim().get_vecattr("ship", "count") == model.count("ship")


@pytest.mark.parametrize(
    "asked",
    [
        {"positive": "ship"},
        {"positive": ["ship", "drum"], "negative": ["sail"]},
        {"positive": np.arange(16, dtype=np.float32)},
        {"positive": ["ship"], "negative": "drum"},
        {"negative": ["ship"]},
    ],
    ids=str,
)
def test_by_cosine_alone_the_neighbours_are_gensims(model, asked):
    ours, theirs = (
        model.most_similar(**asked, favour_common=False),
        model.to_gensim().most_similar(**asked),
    )
    assert [n.word for n in ours] == [word for word, _ in theirs]
    assert [n.similarity for n in ours] == pytest.approx([cosine for _, cosine in theirs], abs=1e-5)


def test_similarity_and_the_odd_one_out_are_gensims(model):
    peer, words = model.to_gensim(), ["ship", "soup", "tide", "mast"]
    assert model.similarity("ship", "sail") == pytest.approx(peer.similarity("ship", "sail"))
    assert model.doesnt_match(words) == peer.doesnt_match(words) == "soup"


def test_a_rare_word_must_be_nearer_and_codes_change_no_answer(monkeypatch):
    rng = np.random.default_rng(0)
    vectors, counts = rng.normal(size=(3000, 20)).astype(np.float32), rng.integers(1, 100, 3000)
    monkeypatch.setattr(neighbours, "_MANY_NUMBERS", 0)
    monkeypatch.setattr(neighbours, "_QUERIES_BEFORE_CODES", 3)
    monkeypatch.setattr(neighbours, "_BLOCK_ROWS", 1000)
    neighbourhood = neighbours.Neighbourhood(vectors, counts, rare_count=30)
    for row, direction in enumerate(unit_length(vectors[:10])):
        cosines = unit_length(vectors) @ direction
        chosen = [r for r in np.argsort(-cosines * np.sqrt(counts / (counts + 30))) if r != row][
            :10
        ]
        found = neighbourhood.nearest(direction, 10, [row])
        assert found.rows.tolist() == sorted(chosen, key=lambda r: -cosines[r])
        np.testing.assert_allclose(found.scores, cosines[found.rows], atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [{}, {"architecture": "skipgram"}, {"subwords": True}, {"objective": "softmax"}],
    ids=str,
)
def test_predict_gives_the_centre_words_with_their_chances(settings):
    lists = (
        [["red", "apple", "pie"]] * 300 + [["red", "cherry", "pie"]] * 100 + [list("uvwxyz")] * 99
    )
    model = wordvec.train_cbow(lists, dim=16, epochs=20, window=1, threads=1, sample=0, **settings)
    predicted = model.predict(["red", "pie", "zorblax"], top=100)
    assert [word for word, _ in predicted[:2]] == ["apple", "cherry"]
    assert predicted[0].probability == pytest.approx(0.75, abs=0.12)
    assert sum(chance for _, chance in predicted) == pytest.approx(1)


def test_an_unknown_word_gets_suggestions(model):
    with pytest.raises(
        KeyError, match=r"no vector for 'harbor'\. Did you mean 'harbour'"
    ) as raised:
        model.most_similar(["ship", "harbor"])
    assert len(pickle.dumps(raised.value)) < 200


@pytest.mark.parametrize("kind", ["cbow", "elmo"])
@pytest.mark.parametrize(
    ("call", "argument"),
    [
        ("layers", ["wing", "flow"]),
        ("layers", "wing"),
        ("encode", "a ship"),
        ("encode", [["a", "ship"]]),
        ("encode_documents", [None]),
        ("word_vectors", "ship"),
        ("predict", "a ship"),
        ("predict", [["a", "ship"]]),
        ("tokenize", ["a ship"]),
        ("query_terms", ["a ship"]),
    ],
)
def test_a_string_is_no_list_and_a_list_no_string(request, kind, call, argument):
    with pytest.raises(TypeError, match="takes"):
        getattr(wordvec.load(request.getfixturevalue(kind).folder), call)(argument)


def test_the_calls_for_words_refuse_them_too(model):
    calls = [
        lambda: model.doesnt_match("ship soup tide"),
        lambda: model.similarity(["ship"], ["sail"]),
        lambda: model.most_similar(["ship"], ["sail"]),
        lambda: model.most_similar("ship", "sail"),
        lambda: model.count(["ship"]),
        lambda: ["ship"] in model,
        lambda: model[0],
    ]
    for call in calls:
        with pytest.raises(TypeError):
            call()
    assert model.most_similar(TOPICS["sea"][:2], 1)[0].word in TOPICS["sea"][2:]


def test_an_export_leaves_rare_words_out_and_says_so(cli, tmp_path):
    common = [f"w{n}" for n in range(2000)]
    wordvec.train_cbow([common] * 5 + [["rare", "w1"]], out=tmp_path / "model", dim=16, epochs=1)
    for name, flags, left_out in (("default", [], 1), ("all", ["--min-count", 1], 0)):
        command = ["export", tmp_path / "model", "--format", "glove", "--out", tmp_path / name]
        assert cli(*command, *flags, "--json").json["left_out"] == left_out
        assert len((tmp_path / name).read_text().splitlines()) == 2001 - left_out
