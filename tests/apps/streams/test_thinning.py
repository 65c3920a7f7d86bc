import numpy as np
import pytest
from django.db import connection

from apps.streams.services.deliveries import store
from apps.streams.services.streams import create_stream
from apps.streams.storage.copying import as_micros
from apps.streams.storage.rows import Rows
from apps.streams.storage.thinning import envelope
from frame.records.acting import acting
from frame.records.tables import select
from harness.fixtures.process import INTERVAL, START

COUNT = 10_000


@pytest.mark.parametrize("most", [30, 3], ids=["from small blocks", "from large blocks"])
def test_thinning_keeps_every_spike_at_its_time_in_any_period(press, monkeypatch, most):
    monkeypatch.setattr("apps.streams.storage.thinning.COLUMNS", most)
    values = press.values(COUNT)
    spikes = [0, 127, 128, 2047, 2048, 4000, 7777, 8191, 8192, COUNT - 1]
    values[spikes, 1], values[5002, 1], values[::3, 2] = 99 - np.arange(len(spikes)) / 2, -99, np.nan
    for part in np.split(values, [5, 300, 6000]):
        press.send(part, judged=False)
    press.send([[0, 123, 0, 0]], times=[START + 2000.5 * INTERVAL], judged=False)
    press.send(following := press.values(200), judged=False)
    values = np.vstack([values, following, [0, 123, 0, 0]])
    times = as_micros(START) + (np.append(np.arange(COUNT + 200), 2000.5) * 1e7).astype(int)
    for first, last in [(0, COUNT + 199), (1, COUNT - 2), (3990, 4010), (1000, 6000)]:
        start, end = times[first], times[last]
        columns, is_inside = envelope(press.stream, [1, 2], start, end), (times >= start) & (times <= end)
        assert len(columns.first_at) <= most
        assert columns.highest.max(axis=0, where=~np.isnan(columns.highest), initial=0) == pytest.approx(
            np.nanmax(values[is_inside, 1:3], axis=0)
        )
        assert np.nanmin(columns.lowest, axis=0) == pytest.approx(np.nanmin(values[is_inside, 1:3], axis=0))
        assert (columns.last_at - columns.first_at).max() <= 2 * (end - start) / most + 2
        at, value = times[is_inside, None], values[is_inside, 1, None]
        is_then = (columns.first_at <= at) & (at <= columns.last_at)
        is_drawn = is_then & (columns.lowest[:, 0] <= value) & (value <= columns.highest[:, 0])
        assert is_drawn.any(axis=1).all()


def rows_read():
    return select("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")[0][0]


@pytest.mark.parametrize("shown", [200_000, 2_000])
def test_a_chart_reads_few_rows_of_a_stream_that_postgres_has_no_statistics_of(press, people, shown):
    press.send(press.values(20_000), judged=False)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE streams_observation, streams_block")
    stream = create_stream(people.analyst, code="NEW", name="New", variables=[{"name": "force"}])
    times = as_micros(START) + np.arange(200_000) * 10**6
    with acting(people.analyst):
        store(people.analyst, stream, Rows.of(times, np.ones((len(times), 1))))
    before = rows_read()
    assert len(envelope(stream, [0], int(times[0]), int(times[shown - 1])).first_at) > 500
    assert rows_read() - before < 10_000
