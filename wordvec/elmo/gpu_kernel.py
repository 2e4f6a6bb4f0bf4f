"""All steps of an LSTM layer in one launch. `tape.py` gives the maths, `gpu_lstm.py` the order.

Each step of each direction has two stages, and each stage is a matrix product cut into tiles:

                the cell stage                        the hidden stage
    forward     gates, then cell and mixed            hidden
    backward    d mixed, then d gates and d cell      what d gates add to d previous hidden

A program does one tile. It draws a ticket that names the tile, and waits until the stage that it
reads from has no tiles left. That stage's tickets come earlier, so their programs have started, and
no wait can last for ever. Products are in half precision; sums and cells are float32.
"""

import triton
import triton.language as tl


@triton.jit
def _draw_ticket(tickets, left, steps):
    """The tile's stage, its number in the stage, and the stage's direction and `Step`."""
    ticket = tl.atomic_add(left, 1, sem="relaxed")
    stage, tile = tl.load(tickets + 2 * ticket), tl.load(tickets + 2 * ticket + 1)
    return stage, tile, (stage // 2 % 2).to(tl.int64), steps + 7 * (stage // 4 - 1)


@triton.jit
def _wait(left, stage):
    """For the stage that `stage` reads from: this step's first, or the last step's second."""
    awaited = left + stage - tl.where(stage % 2 == 0, 3, 1)
    while tl.atomic_add(awaited, 0, sem="acquire") > 0:
        pass


@triton.jit
def _finish(left, stage):
    tl.debug_barrier()
    tl.atomic_add(left + stage, -1, sem="release")


@triton.jit
def _add_product(
    total, rows, row_exists, columns, column_exists,
    COLUMN_STRIDE: tl.constexpr, LENGTH: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    """`rows` and `columns` point to the first of each one's LENGTH numbers."""
    for start in range(0, LENGTH, DEPTH):
        at = start + tl.arange(0, DEPTH)
        in_rows, in_columns = row_exists[:, None], column_exists[None, :]
        if LENGTH % DEPTH:
            in_rows &= (at < LENGTH)[None, :]
            in_columns &= (at < LENGTH)[:, None]
        a = _fresh(rows[:, None] + at[None, :], in_rows)
        b = tl.load(columns[None, :] + at[:, None] * COLUMN_STRIDE, in_columns, 0.0)
        total = tl.dot(a.to(b.dtype), b, total)
    return total


@triton.jit
def _fresh(pointers, exists):
    """Load what another program may have written, past this multiprocessor's cache."""
    return tl.load(pointers, exists, 0.0, cache_modifier=".cg")


@triton.jit
def _tanh(x):
    return 2.0 * tl.sigmoid(2.0 * x) - 1.0


@triton.jit
def _clip(x, limit):
    return tl.where(x > limit, limit, tl.where(x < -limit, -limit, x))


@triton.jit
def _activated(i, g, f, o, bias, exists, CELLS: tl.constexpr):
    return (
        tl.sigmoid(i + tl.load(bias, exists)[None, :]),
        _tanh(g + tl.load(bias + CELLS, exists)[None, :]),
        tl.sigmoid(f + tl.load(bias + 2 * CELLS, exists)[None, :]),
        tl.sigmoid(o + tl.load(bias + 3 * CELLS, exists)[None, :]),
    )


@triton.jit
def _store_gates(gates, i, g, f, o, exists, CELLS: tl.constexpr):
    tl.store(gates, i, exists)
    tl.store(gates + CELLS, g, exists)
    tl.store(gates + 2 * CELLS, f, exists)
    tl.store(gates + 3 * CELLS, o, exists)


@triton.jit
def _rows(step, block, ROWS: tl.constexpr):
    """The sentences of one block of rows, and which of them are running at this step."""
    sentences = block * ROWS + tl.arange(0, ROWS)
    return sentences, sentences < tl.load(step)


@triton.jit(do_not_specialize=["x_rows", "hidden_rows", "cell_rows", "kept_rows"])
def forward(
    tickets, left, steps, weight, bias, projection, cell_clip, hidden_clip,
    hidden, cells, gates, mixed, hidden_rows, cell_rows, kept_rows, x, x_rows,
    WIDTH: tl.constexpr, CELLS: tl.constexpr, TRAINING: tl.constexpr,
    ROWS: tl.constexpr, CELL_COLUMNS: tl.constexpr, HIDDEN_COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):  # fmt: skip
    stage, tile, direction, step = _draw_ticket(tickets, left, steps)
    blocks = tl.cdiv(tl.load(step), ROWS)
    sentences, running = _rows(step, tile % blocks, ROWS)
    kept = direction * kept_rows + tl.load(step + 6) + sentences
    if stage % 2 == 0:
        # The four gates of CELL_COLUMNS cells lie side by side in one product.
        first = tile // blocks * CELL_COLUMNS
        both = tl.arange(0, 4 * CELL_COLUMNS)
        in_gate = first + both % CELL_COLUMNS
        is_cell = in_gate < CELLS
        weights = weight + direction * 8 * WIDTH * CELLS + both // CELL_COLUMNS * CELLS + in_gate
        inputs = x + (direction * x_rows + tl.load(step + 1) + sentences) * WIDTH
        sums = tl.zeros([ROWS, 4 * CELL_COLUMNS], tl.float32)
        sums = _add_product(sums, inputs, running, weights, is_cell, 4 * CELLS, WIDTH, DEPTH)
        _wait(left, stage)
        inputs = hidden + (direction * hidden_rows + tl.load(step + 2) + sentences) * WIDTH
        weights += 4 * WIDTH * CELLS
        sums = _add_product(sums, inputs, running, weights, is_cell, 4 * CELLS, WIDTH, DEPTH)
        even, odd = sums.reshape(ROWS, 2, 2, CELL_COLUMNS).permute(0, 3, 1, 2).split()
        i, f = even.split()
        g, o = odd.split()

        columns = first + tl.arange(0, CELL_COLUMNS)
        exists = running[:, None] & (columns < CELLS)[None, :]
        if TRAINING:
            _store_gates(gates + kept[:, None] * 4 * CELLS + columns, i, g, f, o, exists, CELLS)
        biases = bias + direction * 4 * CELLS + columns
        i, g, f, o = _activated(i, g, f, o, biases, columns < CELLS, CELLS)
        own = cells + (direction * cell_rows + sentences)[:, None] * CELLS + columns
        before = _fresh(own + tl.load(step + 4).to(tl.int64) * CELLS, exists)
        cell = _clip(i * g + f * before, cell_clip)
        tl.store(own + tl.load(step + 5).to(tl.int64) * CELLS, cell, exists)
        tl.store(mixed + kept[:, None] * CELLS + columns, o * _tanh(cell), exists)
    else:
        outputs = tile // blocks * HIDDEN_COLUMNS + tl.arange(0, HIDDEN_COLUMNS)
        _wait(left, stage)
        total = _add_product(
            tl.zeros([ROWS, HIDDEN_COLUMNS], tl.float32), mixed + kept * CELLS, running,
            projection + direction * CELLS * WIDTH + outputs, outputs < WIDTH, WIDTH, CELLS, DEPTH,
        )  # fmt: skip
        written = direction * hidden_rows + tl.load(step + 3) + sentences
        tl.store(
            hidden + written[:, None] * WIDTH + outputs,
            _clip(total, hidden_clip),
            running[:, None] & (outputs < WIDTH)[None, :],
        )
    _finish(left, stage)


@triton.jit(do_not_specialize=["sentence_count", "hidden_rows", "cell_rows", "kept_rows"])
def backward(
    tickets, left, steps, weight, bias, projection, cell_clip, hidden_clip,
    hidden, cells, gates, mixed, hidden_rows, cell_rows, kept_rows,
    d_hidden, d_cells, sentence_count,
    WIDTH: tl.constexpr, CELLS: tl.constexpr, SLICES: tl.constexpr,
    ROWS: tl.constexpr, CELL_COLUMNS: tl.constexpr, HIDDEN_COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):  # fmt: skip
    stage, tile, direction, step = _draw_ticket(tickets, left, steps)
    blocks = tl.cdiv(tl.load(step), ROWS)
    sentences, running = _rows(step, tile % blocks, ROWS)
    gate_rows = gates + (direction * kept_rows + tl.load(step + 6) + sentences) * 4 * CELLS
    _wait(left, stage)
    if stage % 2 == 0:
        columns = tile // blocks * CELL_COLUMNS + tl.arange(0, CELL_COLUMNS)
        exists = running[:, None] & (columns < CELLS)[None, :]
        d_mixed = _add_product(
            tl.zeros([ROWS, CELL_COLUMNS], tl.float32),
            d_hidden + (direction * hidden_rows + tl.load(step + 3) + sentences) * WIDTH, running,
            projection + (direction * CELLS + columns) * WIDTH, columns < CELLS, 1, WIDTH, DEPTH,
        )  # fmt: skip
        own = gate_rows[:, None] + columns
        i, g, f, o = _activated(
            tl.load(own, exists, 0.0).to(tl.float32),
            tl.load(own + CELLS, exists, 0.0).to(tl.float32),
            tl.load(own + 2 * CELLS, exists, 0.0).to(tl.float32),
            tl.load(own + 3 * CELLS, exists, 0.0).to(tl.float32),
            bias + direction * 4 * CELLS + columns, columns < CELLS, CELLS,
        )  # fmt: skip
        previous_cells = direction * cell_rows + tl.load(step + 4) + sentences
        before = tl.load(cells + previous_cells[:, None] * CELLS + columns, exists, 0.0)
        cell = i * g + f * before
        squashed = _tanh(_clip(cell, cell_clip))
        d_cell = d_cells + (direction * sentence_count + sentences)[:, None] * CELLS + columns
        d = _fresh(d_cell, exists) + d_mixed * o * (1.0 - squashed * squashed)
        d = tl.where(tl.abs(cell) < cell_clip, d, 0.0)
        tl.store(d_cell, d * f, exists)
        _store_gates(
            own, d * g * i * (1.0 - i), d * i * (1.0 - g * g), d * before * f * (1.0 - f),
            d_mixed * squashed * o * (1.0 - o), exists, CELLS,
        )  # fmt: skip
    else:
        # This product is long and narrow, so each tile sums one of SLICES parts of its length.
        LENGTH: tl.constexpr = 4 * CELLS // SLICES
        COLUMN_BLOCKS: tl.constexpr = (WIDTH + HIDDEN_COLUMNS - 1) // HIDDEN_COLUMNS
        outputs = tile // blocks % COLUMN_BLOCKS * HIDDEN_COLUMNS + tl.arange(0, HIDDEN_COLUMNS)
        start = tile // blocks // COLUMN_BLOCKS * LENGTH
        recurrent = weight + (direction * 2 * WIDTH + WIDTH + outputs) * 4 * CELLS
        total = _add_product(
            tl.zeros([ROWS, HIDDEN_COLUMNS], tl.float32), gate_rows + start, running,
            recurrent + start, outputs < WIDTH, 1, LENGTH, DEPTH,
        )  # fmt: skip
        at = (direction * hidden_rows + tl.load(step + 2) + sentences)[:, None] * WIDTH + outputs
        wanted = running[:, None] & (outputs < WIDTH)[None, :]
        unclipped = tl.abs(tl.load(hidden + at, wanted, 0.0).to(tl.float32)) < hidden_clip
        tl.atomic_add(d_hidden + at, tl.where(unclipped, total, 0.0), wanted, sem="relaxed")
    _finish(left, stage)
