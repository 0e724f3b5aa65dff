"""Previews: partial results at intervals, and a subsample first on large data."""

import types
from dataclasses import replace

import numpy as np
import pytest

import ensemble_lab as lab
from ensemble_lab.datasets.feature import create_numeric_features
from ensemble_lab.datasets.table import Table
from ensemble_lab_app.execution import preview
from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.session import loader
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import ViewModel, ViewStep

CAPTION = "A rough first look"


def create_table(row_count, feature_count):
    X = np.random.default_rng(0).standard_normal((row_count, feature_count))
    features = create_numeric_features(*(f"x{index}" for index in range(feature_count)))
    return Table(X, (X[:, 0] > X[:, 1]).astype(float), features, "y", ("a", "b"))


class LoaderHarness:
    def __init__(self, table=None):
        self.table = table
        self.executor = InlineExecutor()
        self.loader = loader.ViewLoader(self.executor, "ann", on_change=lambda: None)

    def iterate_views(self, link):
        """Load `link`, and yield each new rendered view. Work stops when the caller stops iterating."""
        previous_view = self.loader.rendered_view
        self.loader.load(SessionState(parse_link(link), self.table).resolved)
        while self.executor.is_busy:
            self.executor.step()
            if self.loader.rendered_view not in (None, previous_view):
                previous_view = self.loader.rendered_view
                yield previous_view


@pytest.fixture
def subsample_small_data(monkeypatch):
    monkeypatch.setattr(preview, "_MAX_SUBSAMPLE_ROWS", 45)
    monkeypatch.setattr(loader, "_FIRST_RESULT_TIMEOUT_SECONDS", 0)


@pytest.mark.parametrize("view", [name for name, view in VIEWS.items() if not view.grows_own_tree])
@pytest.mark.parametrize(
    ("data_link", "table", "row_count"),
    [("dataset=table", create_table(4000, 200), "3,000"), ("n=5000&features=200", None, "5,000")],
)
def test_on_large_data_each_view_shows_charts_before_it_loads_the_data(view, data_link, table, row_count):
    harness = LoaderHarness(table)
    rendered_view = next(harness.iterate_views(f"{data_link}&view={view}&trees=5"))
    assert f"{CAPTION}, from about 100 of the {row_count} training rows." in rendered_view.html
    assert rendered_view.figures and not rendered_view.numbers and rendered_view.pickable_rows is None
    assert harness.loader.final_view is None and not harness.loader.is_stale
    assert harness.executor._public_cache.nbytes == harness.executor._caches_by_owner.nbytes == 0


@pytest.mark.usefixtures("subsample_small_data")
def test_the_final_view_replaces_the_subsample_and_a_display_option_does_not_repeat_it():
    harness = LoaderHarness(create_table(400, 80))
    first, *_, last = harness.iterate_views("dataset=table&trees=5")
    assert CAPTION in first.html and CAPTION not in last.html
    assert last.numbers == lab.compare(data=harness.table, trees=5).flatten_numbers()
    assert not any(
        CAPTION in rendered_view.html
        for rendered_view in harness.iterate_views("dataset=table&trees=5&hard=1")
    )


@pytest.mark.usefixtures("subsample_small_data")
def test_the_subsample_is_not_repeated_where_the_first_full_view_was_final():
    harness = LoaderHarness(create_table(400, 80))
    link = "dataset=table&view=bootstrap&cards=votes"
    list(harness.iterate_views(link))
    assert CAPTION not in next(harness.iterate_views(f"{link}&spot_x=0.2")).html


@pytest.mark.usefixtures("subsample_small_data")
def test_a_subsample_too_small_to_split_is_skipped():
    table = replace(create_table(400, 80), groups=np.minimum(np.arange(400), 12))
    rendered_views = list(LoaderHarness(table).iterate_views("dataset=table&trees=5"))
    assert rendered_views[-1].numbers["rows"] == 400
    assert not any(CAPTION in rendered_view.html for rendered_view in rendered_views)


@pytest.mark.parametrize(
    "link", ["view=bootstrap&cards=draw", "view=correlation&cards=jury", "view=correlation&cards=whatif"]
)
def test_cards_that_fit_no_model_have_no_preview(link):
    [rendered_view] = LoaderHarness().iterate_views(f"n=5000&features=200&{link}")
    assert CAPTION not in rendered_view.html


def test_stopping_cancels_the_subsample_too():
    harness = LoaderHarness()
    harness.loader.load(SessionState(parse_link("n=5000&features=200")).resolved)
    assert harness.executor.job_count == 2
    harness.loader.stop()
    assert harness.executor.job_count == 0


@pytest.mark.parametrize(
    ("duration", "expected_times"), [(0.3, [0.3]), (4, [0.08, 0.4, 1.04, 2.28, 3.52, 4])]
)
def test_partial_results_are_rendered_at_growing_intervals_unless_the_work_is_short(
    monkeypatch, duration, expected_times
):
    clock = types.SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(preview, "time", types.SimpleNamespace(process_time=lambda: clock.seconds))

    def generate_steps():
        for index in range(1, 101):
            clock.seconds = duration * index / 100
            yield ViewStep(index / 100, lambda: ViewModel("", []))

    times = [
        clock.seconds for _, rendered_view in preview.render_steps(generate_steps(), "") if rendered_view
    ]
    assert times == pytest.approx(expected_times, abs=0.13)
