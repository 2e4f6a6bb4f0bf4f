import tempfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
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
