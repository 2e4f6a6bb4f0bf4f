"""The fused GPU kernel. `batch.py` gives its maths.

A program takes one tile at a time: TILE centres and the SPAN positions around them. Two masks of
shape (TILE, SPAN) say which positions make each hidden vector and which are its targets, so that
every sum is a tensor-core product and CBOW and skip-gram differ only in which mask is which.
Columns go CHUNK at a time in two passes: logits first, then gradients, added atomically.
"""

import triton
import triton.language as tl


@triton.jit
def _cells(table, rows, live, columns, WIDTH: tl.constexpr):
    """Pointers to `table[rows, columns]`, and which of them exist."""
    pointers = table + rows.to(tl.int64)[:, None] * WIDTH + columns[None, :]
    return pointers, live[:, None] & (columns < WIDTH)[None, :]


@triton.jit
def _read(table, rows, live, columns, WIDTH: tl.constexpr):
    pointers, mask = _cells(table, rows, live, columns, WIDTH)
    return tl.load(pointers, mask, 0.0, cache_modifier=".cg")  # other programs write these rows


@triton.jit
def _add(table, damping, rows, live, columns, step, WIDTH: tl.constexpr):
    pointers, mask = _cells(table, rows, live, columns, WIDTH)
    tl.atomic_add(pointers, step * tl.load(damping + rows, live, 0.0)[:, None], mask, sem="relaxed")


@triton.jit
def _inputs(
    table,
    gram_rows,
    words,
    live,
    first,
    count,
    columns,
    WIDTH: tl.constexpr,
    SUBWORDS: tl.constexpr,
):
    """x(j) for the positions of the span."""
    x = _read(table, words, live, columns, WIDTH)
    if SUBWORDS:
        k, most = 0, tl.max(count)
        while k < most:
            x += _read(
                table, tl.load(gram_rows + first + k, k < count, 0), k < count, columns, WIDTH
            )
            k += 1
        x = x / (1.0 + count)[:, None]
    return x


@triton.jit
def _softplus(z):
    return tl.where(z < 0, 0.0, z) + tl.log(1.0 + tl.exp(-tl.abs(z)))


@triton.jit(do_not_specialize=["positions"])
def train_tiles(
    table, damping, gram_bounds, gram_rows, words, left, right, noise, sums,
    positions, first_output, noise_weight, first_rate, last_rate,
    WIDTH: tl.constexpr, CONTEXT_SIZE: tl.constexpr, SKIPGRAM: tl.constexpr, SUBWORDS: tl.constexpr,
    TILE: tl.constexpr, SHARED: tl.constexpr, SPAN: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """Train on a batch. `sums[program]` receives the summed loss and the number of targets."""
    tiles = tl.cdiv(positions, TILE)
    losses = tl.zeros([TILE], tl.float32)
    targets = tl.zeros([TILE], tl.float32)
    tile = tl.program_id(0)
    while tile < tiles:
        centres = tile * TILE + tl.arange(0, TILE)
        span = tile * TILE - CONTEXT_SIZE + tl.arange(0, SPAN)
        low = centres - tl.load(left + centres, centres < positions, 0).to(tl.int32)
        high = centres + tl.load(right + centres, centres < positions, 0).to(tl.int32)
        own = (span[None, :] == centres[:, None]) & (high > low)[:, None]
        context = (span[None, :] >= low[:, None]) & (span[None, :] <= high[:, None])
        context &= span[None, :] != centres[:, None]
        sources = (own if SKIPGRAM else context).to(tl.float32)
        wanted = (context if SKIPGRAM else own).to(tl.float32)
        means = sources / tl.maximum(tl.sum(sources, 1), 1.0)[:, None]
        is_input, is_target = tl.max(sources, 0) > 0, tl.max(wanted, 0) > 0

        ids = tl.load(words + span, is_input | is_target, 0)
        first = tl.load(gram_bounds + ids, is_input & SUBWORDS, 0)
        count = tl.load(gram_bounds + ids + 1, is_input & SUBWORDS, 0) - first
        noise_rows = first_output + tl.load(noise + tile * SHARED + tl.arange(0, SHARED))
        is_noise = noise_rows >= 0

        logits = tl.zeros([TILE, SPAN], tl.float32)
        noise_logits = tl.zeros([TILE, SHARED], tl.float32)
        for start in tl.static_range(0, WIDTH, CHUNK):
            columns = start + tl.arange(0, CHUNK)
            hidden = tl.dot(
                means,
                _inputs(table, gram_rows, ids, is_input, first, count, columns, WIDTH, SUBWORDS),
            )
            logits += tl.dot(
                hidden, tl.trans(_read(table, first_output + ids, is_target, columns, WIDTH))
            )
            noise_logits += tl.dot(
                hidden, tl.trans(_read(table, noise_rows, is_noise, columns, WIDTH))
            )

        weights = noise_weight * tl.sum(wanted, 1)[:, None]
        losses += tl.sum(wanted * _softplus(-logits), 1) + tl.sum(
            weights * _softplus(noise_logits), 1
        )
        targets += tl.sum(wanted, 1)
        rate = first_rate + (last_rate - first_rate) * tile / tiles
        errors = rate * wanted * tl.sigmoid(-logits)
        noise_errors = -rate * weights * tl.sigmoid(noise_logits)

        for start in tl.static_range(0, WIDTH, CHUNK):
            columns = start + tl.arange(0, CHUNK)
            hidden = tl.dot(
                means,
                _inputs(table, gram_rows, ids, is_input, first, count, columns, WIDTH, SUBWORDS),
            )
            hidden_step = tl.dot(
                errors, _read(table, first_output + ids, is_target, columns, WIDTH)
            )
            hidden_step += tl.dot(noise_errors, _read(table, noise_rows, is_noise, columns, WIDTH))
            input_step = tl.dot(tl.trans(sources), hidden_step)
            _add(
                table,
                damping,
                first_output + ids,
                is_target,
                columns,
                tl.dot(tl.trans(errors), hidden),
                WIDTH,
            )
            _add(
                table,
                damping,
                noise_rows,
                is_noise,
                columns,
                tl.dot(tl.trans(noise_errors), hidden),
                WIDTH,
            )
            _add(table, damping, ids, is_input, columns, input_step, WIDTH)
            if SUBWORDS:
                k, most = 0, tl.max(count)
                while k < most:
                    rows = tl.load(gram_rows + first + k, k < count, 0)
                    _add(table, damping, rows, k < count, columns, input_step, WIDTH)
                    k += 1
        tile += tl.num_programs(0)
    tl.store(sums + 2 * tl.program_id(0), tl.sum(losses))
    tl.store(sums + 2 * tl.program_id(0) + 1, tl.sum(targets))
