import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordvec.workflow.charts import HEIGHT, WIDTH, line_chart, round_values

NUMBERS = st.integers(-(10**12), 10**12).map(lambda number: number / 1000)


@given(st.lists(NUMBERS, min_size=1, max_size=6))
def test_an_axis_has_a_few_ticks_that_span_its_values(values):
    ticks = round_values(np.array(values))
    assert 2 <= len(ticks) <= 7
    margin = 1e-3 * (ticks[1] - ticks[0])
    assert ticks[0] - margin <= min(values) <= max(values) <= ticks[-1] + margin


def test_a_point_lies_where_its_ticks_say():
    chart = line_chart("loss", "tokens", {"loss": [(0, 4.0), (1e6, 2.5), (2e6, 2.0)]})
    assert [tick.label for tick in chart.x_ticks] == ["0", "500k", "1M", "1.5M", "2M"]
    assert [tick.label for tick in chart.y_ticks] == ["2", "2.5", "3", "3.5", "4"]
    assert chart.lines["loss"] == [(0, 0), (WIDTH / 2, 0.75 * HEIGHT), (WIDTH, HEIGHT)]
