"""Run by `cbow/test_kernels.py`: the GPU kernels, interpreted and compiled for sm_90."""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import triton

from tests.support import documents, prepare_here, train_here, write_jsonl
from wordvec.cbow import gpu, gpu_kernel
from wordvec.cbow.reference import example, gpu_kernel_error
from wordvec.cbow.settings import CbowSettings
from wordvec.elmo import gpu_cell
from wordvec.elmo.reference import cell_error

CASES = [
    {"dim": 112, "context_size": 5, "skipgram": False, "subwords": False},
    {"dim": 16, "context_size": 20, "skipgram": True, "subwords": True},
]


def interpret():
    for case in CASES:
        assert gpu_kernel_error(*example(**case), "cpu") < 1e-4, case
    assert cell_error(gpu_cell, "cpu") < 1e-5

    # The whole GPU engine, loader included, learns a small and very skewed vocabulary.
    with (
        tempfile.TemporaryDirectory() as name,
        patch("wordvec.cbow.negative._engine", gpu.GpuEngine),
    ):
        source = write_jsonl(Path(name, "in.jsonl"), documents(100))
        corpus = prepare_here(source, Path(name, "corpus"))
        model = train_here(corpus, Path(name, "model"), CbowSettings(dim=16, epochs=2, sample=0))
        losses = [point.loss for point in model.manifest.training.progress.curve]
        assert np.mean(losses[-3:]) < 0.8 * losses[0], losses


def for_sm_90(kernel, types, constants):
    signature = {
        name: "constexpr" if name in constants else types.get(name, "i32")
        for name in kernel.arg_names
    }
    source = triton.compiler.ASTSource(kernel, signature, constants)
    return triton.compile(source, target=triton.backends.compiler.GPUTarget("cuda", 90, 32))


def compile_all():
    types = dict.fromkeys(["table", "damping", "sums"], "*fp32")
    types |= dict.fromkeys(["gram_bounds", "gram_rows", "words", "noise"], "*i32")
    types |= dict.fromkeys(["left", "right"], "*u8")
    types |= dict.fromkeys(["noise_weight", "first_rate", "last_rate"], "fp32")
    for case in CASES:
        layout = gpu.on_device(example(**case)[0], torch.device("cpu"))
        compiled = for_sm_90(gpu_kernel.train_tiles, types, gpu.constants(layout))
        assert "mma" in compiled.asm["ptx"], "the products should run on tensor cores"
    for half, backward in (("*fp16", False), ("*bf16", True)):
        types = dict.fromkeys(["bias", "previous", "cell"], "*fp32")
        types |= {"gates": half, "mixed": half, "limit": "fp32"}
        constants = {"CELLS": 4096, "BLOCK": 1024, "BACKWARD": backward}
        assert for_sm_90(gpu_cell.cell_kernel, types, constants).asm["cubin"]


if __name__ == "__main__":
    {"interpret": interpret, "compile": compile_all}[sys.argv[1]]()
