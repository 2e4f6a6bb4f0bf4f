import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import FastText, save_facebook_model
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import wordvec
from tests.support import outside_data
from wordvec.cbow.formats import Vectors, read_vectors_file, writable_words, write_vectors_file

FORMATS = ["word2vec", "word2vec-binary", "glove", "projector"]


def in_gensim(path, *, binary, glove):
    return KeyedVectors.load_word2vec_format(str(path), binary=binary, no_header=glove)


@given(
    st.lists(
        st.text(st.characters(codec="utf-8"), max_size=5), min_size=3, max_size=3, unique=True
    ),
    arrays(np.float32, (3, 4), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)),
    st.sampled_from(FORMATS),
)
def test_an_export_reads_back_here_and_in_gensim(words, values, format_):
    with tempfile.TemporaryDirectory() as folder:
        write_vectors_file(path := Path(folder, "vectors"), Vectors(words, values), format_)
        found = [read_vectors_file(path)]
        if format_ != "projector":
            peer = in_gensim(path, binary="binary" in format_, glove=format_ == "glove")
            found.append(Vectors(peer.index_to_key, peer.vectors))
    for vectors in found:
        assert vectors.words == writable_words(words)
        assert np.array_equal(vectors.values, values)


@pytest.mark.parametrize(
    "name",
    [
        "word2vec_newlines.bin",
        "word2vec_newlines.txt",
        "word2vec_no_newlines.bin",
        "fasttext_russian.vec",
        "glove_50d.txt",
        "glove_6B_100d_sample.txt.gz",
    ],
)
def test_other_tools_files_import_with_gensims_values(cli, tmp_path, name):
    path = outside_data("formats") / name
    assert cli("import", path, "--out", tmp_path).code == 0
    ours = wordvec.load(tmp_path)
    peer = in_gensim(path, binary=name.endswith(".bin"), glove=name.startswith("glove"))
    assert ours.words == peer.index_to_key
    assert np.array_equal(ours.vectors, peer.vectors)


def test_export_overwrites_nothing_and_import_names_a_cut_file(cli, cbow, tmp_path):
    command = ("export", cbow.folder, "--format", "word2vec-binary", "--out", tmp_path / "v.bin")
    assert cli(*command).code == 0
    assert "exists already" in cli(*command).err
    (tmp_path / "cut.bin").write_bytes((tmp_path / "v.bin").read_bytes()[:-30])
    assert "cut short" in cli("import", tmp_path / "cut.bin", "--out", tmp_path / "model").err
    assert not (tmp_path / "model").exists()


def imported(cli, path):
    summary = cli("import", path, "--out", path.with_name("model"), "--json").json
    return wordvec.load(path.with_name("model")), summary["metrics"]


@pytest.mark.parametrize("row", [b"1 2", np.float32([1, 2]).tobytes()], ids=["text", "binary"])
def test_a_long_word_that_was_cut_inside_a_character_is_left_out(cli, tmp_path, row):
    def write(word):
        lines = [b"3 2", *(w + b" " + row for w in (b"first", word, "北京".encode()))]
        (tmp_path / "vectors").write_bytes(b"\n".join(lines) + b"\n")
        return tmp_path / "vectors"

    model, metrics = imported(cli, write(("长" * 40).encode()[:98]))
    assert (model.words, metrics["cut_words"]) == (["first", "北京"], 1)
    assert (
        "--encoding" in cli("import", write("café".encode("cp1252")), "--out", tmp_path / "m").err
    )


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_with_one_vectors_file_imports(cli, tmp_path, kind):
    (folder := tmp_path / "in" / "release").mkdir(parents=True)
    for name, text in {"v.txt": "a 1 2\nb 3 4\n", "README.txt": "Hello", "._v.txt": "?"}.items():
        (folder / name).write_text(text)
    archive = Path(shutil.make_archive(tmp_path / "vectors", kind, folder.parent))
    assert imported(cli, archive)[0]["b"].tolist() == [3, 4]
    (folder / "w.txt").write_text("a 1\n")
    shutil.make_archive(tmp_path / "vectors", kind, folder.parent)
    assert "holds several files" in cli("import", archive, "--out", tmp_path / "m").err
    archive.write_bytes(archive.read_bytes()[:60])
    assert cli("import", archive, "--out", tmp_path / "m").code == 2


@pytest.mark.parametrize("lengths", [(3, 6), (1, 2)])
def test_a_fasttext_model_imports_with_gensims_values(cli, tmp_path, lengths):
    sentences = [["ship", "Straße", "北京", "a", "😀x"]] * 5
    peer = FastText(sentences, vector_size=6, bucket=50, min_n=lengths[0], max_n=lengths[1])
    save_facebook_model(peer, str(path := tmp_path / "model.bin"))
    model = imported(cli, path)[0]
    np.testing.assert_allclose(model[sentences[0]], peer.wv[sentences[0]], atol=1e-6)
    path.write_bytes(path.read_bytes()[:900])
    assert "cut short" in cli("import", path, "--out", tmp_path / "m").err


def test_a_gensim_pickle_is_not_opened_and_the_way_out_is_named(cli, cbow, tmp_path):
    wordvec.load(cbow.folder).to_gensim().save(str(tmp_path / "vectors.kv"))
    assert (
        "save_word2vec_format"
        in cli("import", tmp_path / "vectors.kv", "--out", tmp_path / "m").err
    )


def test_text_reaches_every_imported_word(cli, tmp_path):
    words = [
        "the",
        "apple",
        "Apple",
        "London",
        "LONDON",
        "new",
        "New_York",
        "e-mail",
        "１９９８年",
        "AT&T",
    ]
    write_vectors_file(tmp_path / "v.txt", Vectors(words, np.eye(10, dtype=np.float32)), "glove")
    model = imported(cli, tmp_path / "v.txt")[0]
    texts = [
        "london",
        "LONDON",
        "Apple",
        "APPLE",
        "New York",
        "new_york",
        "E-mail",
        "1998年",
        "１９９８年",
        "at&t",
    ]
    expected = [
        "London",
        "LONDON",
        "Apple",
        "apple",
        "New_York",
        "New_York",
        "e-mail",
        "１９９８年",
        "１９９８年",
        "AT&T",
    ]
    assert [words[row] for row in model.encode(texts).argmax(1)] == expected
    assert model.encode(texts).max(1).min() > 0.8
    with pytest.raises(wordvec.UserError, match="imported"):
        model.predict(["the"])
