"""The maths of `batch.py` in plain NumPy, which both kernels are checked against."""

import numpy as np

from wordvec.cbow.batch import SHARED, TILE, Batch, Layout


def train_plainly(layout: Layout, batch: Batch, rates: tuple[float, float]) -> tuple[float, int]:
    """Updates the table. Returns the summed loss and the number of targets."""
    table, loss, count = layout.table, 0.0, 0

    def input_rows(position: int) -> list[int]:
        word = batch.words[position]
        return [word, *layout.gram_rows[layout.gram_bounds[word] : layout.gram_bounds[word + 1]]]

    for tile, noise in enumerate(batch.noise):
        step = np.zeros(table.shape)
        for i in range(tile * TILE, min((tile + 1) * TILE, len(batch.words))):
            context = [
                *range(i - int(batch.left[i]), i),
                *range(i + 1, i + 1 + int(batch.right[i])),
            ]
            sources, targets = ([i], context) if layout.skipgram else (context, [i])
            if not context:
                continue
            hidden = np.mean([table[input_rows(j)].mean(0) for j in sources], 0)
            outputs = [(batch.words[j], 1, 1.0) for j in targets]
            outputs += [(word, -1, layout.noise_weight * len(targets)) for word in noise[:SHARED]]
            for word, sign, weight in outputs:
                row = layout.first_output + word
                logit = sign * float(hidden @ table[row])
                loss += weight * np.logaddexp(0, -logit)
                error = sign * weight / (1 + np.exp(logit))
                step[row] += error * hidden
                np.add.at(step, [r for j in sources for r in input_rows(j)], error * table[row])
            count += len(targets)
        rate = rates[0] + (rates[1] - rates[0]) * tile / len(batch.noise)
        table += rate * layout.damping[:, None] * step
    return loss, count


def example(*, dim: int, context_size: int, skipgram: bool, subwords: bool) -> tuple[Layout, Batch]:
    """A few tiles over few words, so that rows repeat, with a short last tile."""
    rng, words, grams, positions = np.random.default_rng(0), 40, 20, 2 * TILE + 7
    bounds = np.append(0, np.cumsum(rng.integers(0, 4 if subwords else 1, words)))
    layout = Layout(
        table=rng.normal(0, dim**-0.25, (2 * words + grams, dim)).astype(np.float32),
        damping=rng.uniform(0.5, 1, 2 * words + grams).astype(np.float32),
        gram_bounds=bounds.astype(np.int32),
        gram_rows=rng.integers(words, words + grams, bounds[-1], np.int32),
        first_output=words + grams,
        context_size=context_size,
        noise_weight=5 / SHARED,
        skipgram=skipgram,
    )
    at = np.arange(positions)
    left, right = (
        np.minimum(rng.integers(0, context_size + 1, positions), e) for e in (at, at[::-1])
    )
    batch = Batch(
        words=rng.integers(0, words, positions, np.int32),
        left=left.astype(np.uint8),
        right=right.astype(np.uint8),
        noise=rng.integers(0, words, (3, SHARED), np.int32),
    )
    return layout, batch


def gpu_kernel_error(layout: Layout, batch: Batch, device: str) -> float:
    """The kernel's largest deviation on one tile, as a share of the largest change."""
    import torch

    from wordvec.cbow.gpu import on_device, train_batch

    right = np.minimum(batch.right[:TILE], np.arange(TILE)[::-1]).astype(np.uint8)
    tile = Batch(batch.words[:TILE], batch.left[:TILE], right, batch.noise[:1])
    theirs, ours = (layout._replace(table=layout.table.copy()) for _ in range(2))
    train_plainly(theirs, tile, (0.05, 0.05))
    ours = on_device(ours, device)
    train_batch(ours, on_device(tile, device), (0.05, 0.05), 1)
    deviation = torch.as_tensor(ours.table).cpu().numpy() - theirs.table
    return float(np.abs(deviation).max() / np.abs(theirs.table - layout.table).max())
