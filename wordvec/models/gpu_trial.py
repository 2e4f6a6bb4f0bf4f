"""Trying a GPU, and wordvec's kernels on it, before any work is planned on it."""

from functools import cache

from wordvec.errors import UserError

_OLDEST_CAPABILITY = (8, 0)  # earlier GPUs have no bfloat16
_TOLERANCE = 0.05  # half precision alone costs about a fifth of this


def kernel_errors() -> dict[str, float]:
    """How far each kernel's results lie from its reference's, on the default models' shapes."""
    import torch

    from wordvec.cbow.reference import example, gpu_kernel_error
    from wordvec.elmo.reference import lstm_errors
    from wordvec.elmo.settings import preset

    case = example(dim=112, context_size=5, skipgram=False, subwords=False)
    unclipped = {"cell_clip": None, "projection_clip": None}  # rounding decides what is clipped
    shape = preset("tiny").architecture.model_copy(update=unclipped)
    with torch.enable_grad(), torch.inference_mode(False):
        lstm = lstm_errors(shape, [200, 130, 1], "cuda", torch.bfloat16)
    return {"CBOW": gpu_kernel_error(*case, "cuda")} | {f"LSTM {n}": e for n, e in lstm.items()}


@cache
def gpu_fault() -> str | None:
    """Why this process cannot work on its GPU, if it cannot."""
    import torch

    try:
        if torch.cuda.get_device_capability() < _OLDEST_CAPABILITY:
            return f"the {torch.cuda.get_device_name()} is too old; Ampere or later is needed"
        errors = kernel_errors()
    except Exception as error:  # such as an old driver, or no C compiler for Triton
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    for name, deviation in errors.items():
        if not deviation < _TOLERANCE:
            return f"the kernel for {name} is off by {deviation:.3g}"
    return None


def fallback_note(fault: str, device: str) -> str:
    """What to tell a user whose GPU has a fault. Only `auto` goes on, with the CPU."""
    if device == "cuda":
        raise UserError(f"the GPU cannot be used: {fault}. Mend that, or choose the device cpu.")
    return f"using the CPU, as the GPU cannot be used: {fault}."
