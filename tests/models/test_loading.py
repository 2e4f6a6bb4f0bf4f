import subprocess
import sys

from tests.support import embed_here


def test_a_query_service_needs_neither_ray_nor_mlflow_nor_torch(cbow, source, tmp_path):
    collection = embed_here(cbow, source, tmp_path)
    script = (
        "import sys, wordvec; assert wordvec.load(sys.argv[1]).encode(['ship']).any(); "
        "print(*{'ray', 'mlflow', 'torch', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, collection.folder]).split() == []
