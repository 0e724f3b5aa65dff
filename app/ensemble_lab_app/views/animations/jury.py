"""Animation of Condorcet's jury: majority accuracy by the voters' accuracy, number and correlation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from markupsafe import Markup

from ensemble_lab.ensemble.bagging import BAGGING
from ensemble_lab.metrics.jury import compute_majority_accuracy, simulate_correct_votes
from ensemble_lab.metrics.task import Classification
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.curves import (
    Series,
    create_current_markers,
    create_line_figure,
    create_reference_line,
)
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    create_line_layer,
    create_multiline_layer,
    create_rectangle_layer,
    create_text_layer,
    create_value_axis,
    format_percent,
)
from ensemble_lab.plotting.legend import Legend
from ensemble_lab.utils.formatting import format_count
from ensemble_lab.utils.setting import Integer, Number
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.animations.base import Animation
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.view_model import Card, TaskContext, ViewModel, ViewRequest, ViewStep

JURY_STOPS = (1, 3, 5, 7, 9, 15, 25, 51, 101)  # odd, so that no vote is tied
_CASE_COUNT = 20
_TASK = Classification(2)
_CORRECT_COLOR = theme.lighten_color(BAGGING.color)
_INCORRECT_COLOR = theme.MUTED_COLOR
_MAX_SEPARATED_VOTERS = 25  # a larger jury has no lines between its votes
_HALF_BAR_WIDTH = 0.42
_VERDICT_SYMBOLS = {1: "✓", 0: "=", -1: "✗"}  # by the sign of correct minus incorrect votes


def compute_steps(_context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    yield ViewStep(1, partial(_build_view_model, request.to_settings()))


def _build_view_model(settings: PageSettings) -> ViewModel:
    accuracy = _compute_accuracy(settings)
    display = _TASK.get_display(settings.error)
    outcome = "wrong" if settings.error else "right"
    voter_rate = format_percent(display.convert_score(settings.jury_skill))
    majority_rate = _format_probability(display.convert_score(accuracy))
    template = Markup("Each voter is {0} {1} of the time. The majority of {2} is {0} <b>{3}</b> of the time.")
    headline = template.format(outcome, voter_rate, settings.jury_size, majority_rate)
    controls = ("jury_skill", "jury_size", "jury_alike")
    cards = [
        _build_cases_card(settings),
        _build_curve_card(settings, headline.striptags()),
        Card("jury-knobs", span=6, group="jury", shape="knobs", controls=controls),
    ]
    numbers = {"jury.accuracy": accuracy, "jury.gain": accuracy - settings.jury_skill}
    return ViewModel(headline, cards, numbers)


def _compute_accuracy(settings: PageSettings) -> float:
    return compute_majority_accuracy(settings.jury_skill, settings.jury_size, settings.jury_alike)


def _describe_jury(settings: PageSettings) -> str:
    return (
        f"a majority of voters who are each right {format_percent(settings.jury_skill)} of the time, "
        f"with correlation {settings.jury_alike:g}"
    )


def _format_probability(probability: float) -> str:
    """Format `probability` as a percentage, without rounding it to 0% or 100%."""
    if 0.999 < probability < 1:
        return "over 99.9%"
    if 0 < probability < 0.001:
        return "under 0.1%"
    return f"{probability:.1%}"


def _build_cases_card(settings: PageSettings) -> Card:
    """Build a stacked bar of correct and incorrect votes for each simulated case."""
    voter_count = settings.jury_size
    correct_counts = simulate_correct_votes(
        settings.jury_skill, voter_count, settings.jury_alike, _CASE_COUNT, settings.tree_seed
    )
    incorrect_counts = voter_count - correct_counts
    correct_fractions = correct_counts / voter_count
    verdicts = np.sign(correct_counts - incorrect_counts)
    x = np.arange(_CASE_COUNT)
    left, right = x - _HALF_BAR_WIDTH, x + _HALF_BAR_WIDTH
    x_min, x_max = -0.5, _CASE_COUNT - 0.5
    separators = []
    if voter_count <= _MAX_SEPARATED_VOTERS:
        separators = [np.array([[x_min, y], [x_max, y]]) for y in np.arange(1, voter_count) / voter_count]
    layers = {
        "right": create_rectangle_layer(left, right, 0, correct_fractions, _CORRECT_COLOR),
        "wrong": create_rectangle_layer(left, right, correct_fractions, 1, _INCORRECT_COLOR),
        "voters": create_multiline_layer(separators, "white", 1.5),
        "half": create_line_layer([x_min, x_max], [0.5, 0.5], theme.TEXT_COLOR, 2, "dashed"),
        "verdicts": create_text_layer(
            x,
            [1.06] * _CASE_COUNT,
            [_VERDICT_SYMBOLS[verdict] for verdict in verdicts],
            [BAGGING.color if verdict > 0 else theme.TEXT_COLOR for verdict in verdicts],
            text_align="center",
            text_font_size="15px",
        ),
    }
    correct_case_count = np.count_nonzero(verdicts > 0)
    note = f"A column for each case. Here the majority of {voter_count} got {correct_case_count} right."
    table = {"case": x + 1, "right votes": correct_counts, "wrong votes": incorrect_counts}
    return Card(
        "cases",
        f"How did they vote on {_CASE_COUNT} cases?",
        note,
        span=3,
        group="jury",
        models=(_describe_jury(settings),),
        shape="mechanism cases",
        figure=Figure(Axis((x_min, x_max)), Axis((0, 1.13)), layers, shows_data=False),
        legend=Legend(
            [
                ("■", _CORRECT_COLOR, "right vote"),
                ("■", _INCORRECT_COLOR, "wrong vote"),
                ("╌", theme.TEXT_COLOR, "half"),
            ]
        ),
        summary=note,
        numbers=partial(dict[str, Any], table),
    )


@lru_cache(64)
def _compute_accuracy_curve(voter_accuracy: float, correlation: float) -> list[float]:
    """Return the accuracy of the majority for each jury size in JURY_STOPS."""
    return [compute_majority_accuracy(voter_accuracy, voter_count, correlation) for voter_count in JURY_STOPS]


def _build_curve_card(settings: PageSettings, summary: str) -> Card:
    """Build the chart of the majority's accuracy, or error, against the number of voters."""
    voter_accuracy = settings.jury_skill
    display = _TASK.get_display(settings.error)

    def convert_accuracy(accuracy: Any) -> Any:
        return display.convert_score(np.asarray(accuracy))

    log_sizes = np.log10(JURY_STOPS)
    scores = convert_accuracy(_compute_accuracy_curve(voter_accuracy, settings.jury_alike))
    independent_scores = convert_accuracy(_compute_accuracy_curve(voter_accuracy, 0))
    ticks = {float(np.log10(size)): str(size) for size in (1, 3, 9, 25, 101)}
    x_axis = Axis((-0.04, log_sizes[-1] + 0.04), "Voters (log scale)", ticks)
    y_limits = convert_accuracy([1, 0.5 if voter_accuracy >= 0.5 else 0])
    y_axis = create_value_axis(
        [y_limits], "Wrong" if settings.error else "Right", 5, format_percent, ceiling=1
    )

    voter_score = convert_accuracy(voter_accuracy)
    series = [create_reference_line("one", x_axis, voter_score, theme.MUTED_COLOR, "One voter")]
    if settings.jury_alike:
        series.append(
            Series("free", log_sizes, independent_scores, theme.MUTED_COLOR, "Independent", "dotted")
        )
    series.append(Series("majority", log_sizes, scores, BAGGING.color, "Majority", width=3))
    current_score = convert_accuracy(_compute_accuracy(settings))
    markers = create_current_markers(
        float(np.log10(settings.jury_size)), y_axis, [current_score], [BAGGING.color]
    )
    table = {"voters": JURY_STOPS, "these voters": scores, "independent voters": independent_scores}
    return Card(
        "majority",
        "Do more voters help?",
        f"Exact, over all cases. The dot is at {format_count(settings.jury_size, 'voter')}.",
        span=3,
        group="jury",
        models=(_describe_jury(settings),),
        shape="mechanism played",
        playback=Playback("jury_size", JURY_STOPS, interval_ms=600),
        figure=replace(create_line_figure(x_axis, y_axis, series, markers), shows_data=False),
        summary=summary,
        numbers=partial(dict[str, Any], table),
    )


JURY_ANIMATION = Animation(
    "jury",
    "A jury",
    compute_steps,
    settings={
        "jury_skill": Number(
            default=0.6, bounds=(0, 1), label="How good", help="The chance that one voter is right"
        ),
        "jury_size": Integer(
            default=9,
            bounds=(1, 101),
            stops=JURY_STOPS,
            label="How many",
            help="The number of voters on the jury",
        ),
        "jury_alike": Number(
            default=0.0, bounds=(0, 1), label="How alike", help="The correlation of two voters"
        ),
    },
)
