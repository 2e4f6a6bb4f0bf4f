"""How many tokens each worker takes in a step of ELMo's training.

Quality follows the number of steps. So workers first share the step that a lone worker would take,
and only a corpus that has steps to spare gets larger ones, at a higher learning rate.
"""

from typing import Literal

from wordvec.elmo.settings import ElmoSettings

_ENOUGH_STEPS = 20_000
_SMALLEST = {"cpu": 512, "cuda": 4096}
_LARGEST = {"cpu": 4096, "cuda": 16_384}
"""Tokens. Fewer leave a worker waiting for the others; more make it no faster."""
_MOST_RATE_FACTOR = 2


def _affordable_step(settings: ElmoSettings, tokens: int) -> int:
    """For all workers together, in a training of so many tokens."""
    assert settings.batch_tokens
    return max(settings.batch_tokens, tokens // _ENOUGH_STEPS)


def useful_workers(settings: ElmoSettings, tokens: int, device: Literal["cpu", "cuda"]) -> int:
    return _affordable_step(settings, tokens) // _SMALLEST[device]


def shared_among(
    workers: int, device: Literal["cpu", "cuda"], settings: ElmoSettings, tokens: int
) -> tuple[int, float]:
    """Each worker's tokens in a step, and a factor on the learning rate.

    `settings.batch_tokens` is the default for a lone worker, which that rate suits.
    """
    assert settings.batch_tokens
    largest = _LARGEST[device] if device == "cuda" else min(_LARGEST[device], settings.batch_tokens)
    step = min(_affordable_step(settings, tokens), workers * largest)
    rate_factor = min(_MOST_RATE_FACTOR, (step / settings.batch_tokens) ** 0.5)
    return max(16, step // workers), rate_factor
