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
from wordvec.elmo import gpu_kernel as lstm_kernel
from wordvec.elmo import gpu_lstm
from wordvec.elmo.reference import lstm_errors
from wordvec.elmo.settings import Architecture

CASES = [
    {"dim": 112, "context_size": 5, "skipgram": False, "subwords": False},
    {"dim": 16, "context_size": 20, "skipgram": True, "subwords": True},
]


def interpret():
    for case in CASES:
        assert gpu_kernel_error(*example(**case), "cpu") < 1e-4, case
    shape = Architecture(cells=80, projection=24, filters=(), cell_clip=0.8, projection_clip=0.3)
    with (
        patch("wordvec.elmo.lstm._engine_for", lambda _: gpu_lstm),
        patch.object(gpu_lstm, "_SLICE_LENGTH", 160),
    ):
        errors = lstm_errors(shape, [130, 129, 3, 1], "cpu")
    assert max(errors.values()) < 1e-5, errors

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


def for_sm_90(kernel, types, constants, **options):
    signature = {
        name: "constexpr" if name in constants else types.get(name, "i32")
        for name in kernel.arg_names
    }
    aligned = {
        (number,): [["tt.divisibility", 16]]
        for number, kind in enumerate(signature.values())
        if kind.startswith("*")
    }
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    return triton.compile(source, target=target, options=options)


def compile_lstm(kernel, tiling, half, **constants):
    types = dict.fromkeys(["tickets", "left", "steps"], "*i32")
    types |= dict.fromkeys(["bias", "cells", "d_hidden", "d_cells"], "*fp32")
    types |= dict.fromkeys(["weight", "projection", "hidden", "gates", "mixed", "x"], half)
    types |= dict.fromkeys(["cell_clip", "hidden_clip"], "fp32")
    sizes = tiling._asdict()
    options = {name: sizes.pop(name) for name in ("num_warps", "num_stages")}
    return for_sm_90(kernel, types, {"WIDTH": 512, "CELLS": 4096} | constants | sizes, **options)


def compile_all():
    types = dict.fromkeys(["table", "damping", "sums"], "*fp32")
    types |= dict.fromkeys(["gram_bounds", "gram_rows", "words", "noise"], "*i32")
    types |= dict.fromkeys(["left", "right"], "*u8")
    types |= dict.fromkeys(["noise_weight", "first_rate", "last_rate"], "fp32")
    for case in CASES:
        layout = gpu.on_device(example(**case)[0], torch.device("cpu"))
        compiled = for_sm_90(gpu_kernel.train_tiles, types, gpu.constants(layout))
        assert "mma" in compiled.asm["ptx"], "the products should run on tensor cores"
    for tilings, most_shared_bytes in ((gpu_lstm.LARGE, 200_000), (gpu_lstm.SMALL, 99 * 1024)):
        for compiled in (
            compile_lstm(lstm_kernel.forward, tilings.forward, "*fp16", TRAINING=False),
            compile_lstm(lstm_kernel.backward, tilings.backward, "*bf16", SLICES=8),
        ):
            assert "wgmma" in compiled.asm["ptx"]
            assert compiled.metadata.shared <= most_shared_bytes


if __name__ == "__main__":
    {"interpret": interpret, "compile": compile_all}[sys.argv[1]]()
