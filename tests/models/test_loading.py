import subprocess
import sys

import wordvec
from tests.support import embed_here


def test_a_query_service_needs_neither_ray_nor_mlflow_nor_torch(cbow, source, tmp_path):
    collection = embed_here(cbow, source, tmp_path)
    script = (
        "import sys, wordvec; assert wordvec.load(sys.argv[1]).encode(['ship']).any(); "
        "print(*{'ray', 'mlflow', 'torch', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, collection.folder]).split() == []


def test_every_public_name_can_be_imported_and_is_listed():
    assert dir(wordvec) == sorted(wordvec.__all__)
    assert [getattr(wordvec, name).__name__ for name in wordvec.__all__] == wordvec.__all__


def test_load_gives_the_public_class_of_each_kind(cbow, elmo):
    assert isinstance(wordvec.load(cbow.folder), wordvec.CbowModel)
    assert isinstance(wordvec.load(elmo.folder), wordvec.ElmoModel)
