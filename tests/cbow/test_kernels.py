import os
import subprocess
import sys

import numpy as np
import pytest

from tests.support import ROOT
from wordvec.cbow.cpu_kernel import Scratch, train_tiles
from wordvec.cbow.reference import example, train_plainly
from wordvec.cbow.tables import aligned_zeros


@pytest.mark.parametrize("context_size", [1, 5, 48])
@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("skipgram", [False, True])
def test_the_cpu_kernel_does_what_the_reference_does(skipgram, subwords, context_size):
    layout, batch = example(dim=16, context_size=context_size, skipgram=skipgram, subwords=subwords)
    ours = layout._replace(table=aligned_zeros(*layout.table.shape))
    ours.table[:] = layout.table
    rates = (0.02 / context_size, 0.01 / context_size)
    loss = train_tiles(ours, batch, Scratch.of(ours), *rates)
    assert loss == pytest.approx(train_plainly(layout, batch, rates), rel=1e-4)
    np.testing.assert_allclose(ours.table, layout.table, atol=2e-5)


@pytest.mark.parametrize(("task", "interpret"), [("interpret", "1"), ("compile", "0")])
def test_the_gpu_kernels_without_a_gpu(task, interpret, tmp_path):
    """Triton chooses between its interpreter and its compiler when it is imported."""
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": interpret, "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.triton_checks", task]
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
