"""When `run_tasks` starts joblib's workers, tested with a fake clock."""

import types
from functools import partial

import pytest

from ensemble_lab.utils import parallel


@pytest.mark.parametrize(
    ("durations", "core_count", "expected_sent_count"),
    [
        pytest.param([0.1] * 20, 2, 0, id="too little to save"),
        pytest.param([1.5] + [0.1] * 19, 2, 0, id="the first task pays for imports"),
        pytest.param([1.0] * 20, 2, 18, id="slow tasks"),
        pytest.param([3.0] * 20, 2, 19, id="the first task is too slow to be imports"),
        pytest.param([3.0] * 20, 1, 0, id="one core"),
    ],
)
def test_workers_start_only_if_they_save_time(monkeypatch, durations, core_count, expected_sent_count):
    clock = types.SimpleNamespace(seconds=0.0)
    sent_tasks = []

    def run_task(index):
        clock.seconds += durations[index]
        return index

    def run_with_joblib(tasks, n_jobs):
        assert n_jobs == -1
        sent_tasks.extend(tasks)
        return (task() for task in tasks)

    monkeypatch.setattr(parallel, "time", types.SimpleNamespace(perf_counter=lambda: clock.seconds))
    monkeypatch.setattr(parallel, "get_core_count", lambda: core_count)
    monkeypatch.setattr(parallel, "run_with_joblib", run_with_joblib)
    tasks = [partial(run_task, index) for index in range(20)]
    assert list(parallel.run_tasks(tasks, costs=[1] * 20)) == list(range(20))
    assert len(sent_tasks) == expected_sent_count
