"""One builder per kind of result. `Result.plot` and the app's views both draw what these return."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.compare import Comparison
from ensemble_lab.experiments.decomposition import Decomposition
from ensemble_lab.experiments.grow import GrowResult
from ensemble_lab.experiments.importance import Importance
from ensemble_lab.experiments.results import Result, plot_result
from ensemble_lab.experiments.sweep import SweepResult
from ensemble_lab.plotting.builders.compare import build_comparison_charts
from ensemble_lab.plotting.builders.decomposition import build_decomposition_charts
from ensemble_lab.plotting.builders.grow import build_grow_charts
from ensemble_lab.plotting.builders.importance import build_importance_charts
from ensemble_lab.plotting.builders.sweep import build_sweep_charts
from ensemble_lab.plotting.chart import ChartSet
from ensemble_lab.plotting.export import plot_slide

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BUILDERS: dict[type[Result], Callable[[Any], ChartSet]] = {
    Comparison: build_comparison_charts,
    Decomposition: build_decomposition_charts,
    GrowResult: build_grow_charts,
    Importance: build_importance_charts,
    SweepResult: build_sweep_charts,
}


def build_result_charts(result: Result) -> ChartSet:
    """Return the charts that `result.plot()` can draw."""
    for result_type, build_charts in BUILDERS.items():
        if isinstance(result, result_type):
            return build_charts(result)
    raise InputError(f"A {type(result).__name__} has no chart.")


@plot_result.register(Result)
def _plot_result(result: Result, cards: str) -> Figure:
    chart_set = build_result_charts(result)
    groups = [name.strip() for name in cards.split(",") if name.strip()]
    return plot_slide(chart_set, chart_set.select_groups(groups))
