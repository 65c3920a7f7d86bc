import numpy as np
import pytest

from apps.streams.storage.copying import as_micros
from apps.streams.storage.thinning import envelope
from tests.plugins.process import INTERVAL, START

COUNT, COLUMNS = 10_000, 30


def test_thinning_keeps_every_spike_at_its_time_in_any_period(press, monkeypatch):
    monkeypatch.setattr("apps.streams.storage.thinning.COLUMNS", COLUMNS)
    values = press.values(COUNT)
    spikes = [0, 127, 128, 4000, 7777, COUNT - 1]
    values[spikes, 1], values[5002, 1], values[::3, 2] = 99, -99, np.nan
    for part in np.split(values, [5, 300, 6000]):
        press.send(part, judged=False)
    press.send([[0, 123, 0, 0]], times=[START + 2000.5 * INTERVAL], judged=False)
    press.send(following := press.values(200), judged=False)
    values = np.vstack([values, following, [0, 123, 0, 0]])
    times = as_micros(START) + (np.append(np.arange(COUNT + 200), 2000.5) * 1e7).astype(int)
    for first, last in [(0, COUNT + 199), (1, COUNT - 2), (3990, 4010), (1000, 6000)]:
        start, end = times[first], times[last]
        columns, is_inside = envelope(press.stream, [1, 2], start, end), (times >= start) & (times <= end)
        assert len(columns.first_at) <= COLUMNS
        assert columns.highest.max(axis=0, where=~np.isnan(columns.highest), initial=0) == pytest.approx(
            np.nanmax(values[is_inside, 1:3], axis=0)
        )
        assert np.nanmin(columns.lowest, axis=0) == pytest.approx(np.nanmin(values[is_inside, 1:3], axis=0))
        for row in np.flatnonzero(is_inside & (np.abs(values[:, 1]) > 90)):
            is_near = np.abs(columns.first_at - times[row]) <= 2 * (end - start) / COLUMNS
            assert values[row, 1] in [*columns.highest[is_near, 0], *columns.lowest[is_near, 0]]
