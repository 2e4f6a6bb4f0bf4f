"""Drawing batches and training them on a worker's GPU."""

from typing import Any

import numpy as np
import torch
import triton

from wordvec.cbow.batch import SHARED, TILE, Batch, Layout, Odds
from wordvec.cbow.gpu_kernel import train_tiles
from wordvec.cbow.tables import Tables
from wordvec.corpus.windows import Windows
from wordvec.training.group import Group
from wordvec.training.rounds import Loss

_MOST_PROGRAMS = 528  # four on each multiprocessor of an H100
_MOST_READING_THREADS = 6
_FEWEST_WAVES = 2000  # of programs in a whole training: a small corpus needs its steps in turn


def programs_for(total_tokens: int) -> int:
    """How many tiles are trained on at once."""
    return max(1, min(_MOST_PROGRAMS, total_tokens // (TILE * _FEWEST_WAVES)))


def draw_batch(
    tokens: torch.Tensor, bounds: torch.Tensor, odds: Odds, context_size: int, seed: int
) -> Batch:
    """Thin out frequent words, then draw each position's reach and each tile's noise words."""
    device = tokens.device
    draw: dict[str, Any] = {
        "generator": torch.Generator(device).manual_seed(seed),
        "device": device,
    }
    kept = (torch.rand(len(tokens), **draw) < odds.keep[tokens]).nonzero()[:, 0]
    edges = torch.searchsorted(kept, bounds)
    owner = torch.searchsorted(bounds, kept, right=True)
    at = torch.arange(len(kept), device=device)
    reach = torch.randint(1, context_size + 1, at.shape, **draw)
    return Batch(
        words=tokens[kept],
        left=torch.minimum(reach, at - edges[owner - 1]).to(torch.uint8),
        right=torch.minimum(reach, edges[owner] - 1 - at).to(torch.uint8),
        noise=odds.noise[torch.randint(len(odds.noise), (-(-len(kept) // TILE), SHARED), **draw)],
    )


def constants(layout: Layout) -> dict[str, int]:
    """What the kernel is compiled for."""
    width = layout.table.shape[1]
    return {
        "WIDTH": width,
        "CONTEXT_SIZE": layout.context_size,
        "SKIPGRAM": layout.skipgram,
        "SUBWORDS": len(layout.gram_rows) > 0,
        "TILE": TILE,
        "SHARED": SHARED,
        "SPAN": triton.next_power_of_2(TILE + 2 * layout.context_size),
        "CHUNK": min(64, triton.next_power_of_2(width)),
    }


def train_batch(layout: Layout, batch: Batch, rates: tuple[float, float], programs: int) -> Loss:
    sums = torch.zeros(programs, 2, device=layout.table.device)
    if len(batch.words):
        train_tiles[(programs,)](
            layout.table,
            layout.damping,
            layout.gram_bounds,
            layout.gram_rows if len(layout.gram_rows) else layout.gram_bounds,  # never null
            *batch,
            sums,
            len(batch.words),
            layout.first_output,
            layout.noise_weight,
            *rates,
            **constants(layout),
        )
    return Loss(*sums.double().sum(0).tolist())


def on_device(record: Any, device: str) -> Any:
    """A named tuple with its arrays as tensors."""
    return record._make(
        torch.as_tensor(v, device=device) if isinstance(v, np.ndarray) else v for v in record
    )


class GpuEngine:
    round_tokens = 1 << 24

    def __init__(self, tables: Tables, table: np.ndarray, total_tokens: int, group: Group) -> None:
        self._programs = programs_for(total_tokens // group.size)
        self._layout = on_device(tables.layout(table, TILE * self._programs), group.device)
        self._odds = on_device(tables.odds(), group.device)
        self.table = self._layout.table
        self.reading_threads = min(_MOST_READING_THREADS, group.threads)
        one_word = Windows(np.zeros(1, np.int32), np.arange(2))
        keep_all = self._odds._replace(keep=torch.ones_like(self._odds.keep))
        self._train(one_word, keep_all, (0.0, 0.0), 0)  # compiles

    def train(self, windows: Windows, rates: tuple[float, float], rng: np.random.Generator) -> Loss:
        return self._train(windows, self._odds, rates, int(rng.integers(1 << 62)))

    def _train(self, windows: Windows, odds: Odds, rates: tuple[float, float], seed: int) -> Loss:
        tokens, bounds = (
            torch.from_numpy(a).to(self.table.device) for a in (windows.tokens, windows.bounds)
        )
        batch = draw_batch(tokens, bounds, odds, self._layout.context_size, seed)
        return train_batch(self._layout, batch, rates, self._programs)

    def on_host(self) -> np.ndarray:
        return self.table.cpu().numpy()

    def load(self, table: np.ndarray) -> None:
        self.table.copy_(torch.from_numpy(table))
