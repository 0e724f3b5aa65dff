"""The view model of Grow: its cards, its buttons, and the numbers that lessons read."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.experiments.grow import GrowConfig, GrowResult
from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.plotting.builders.grow.candidate import CandidateSplit
from ensemble_lab.plotting.builders.grow.score_curves import build_score_chart, build_score_headline
from ensemble_lab.plotting.builders.grow.tree_charts import build_diagram_chart, build_map_chart
from ensemble_lab.plotting.builders.grow.tree_diagram import TreeDiagram
from ensemble_lab.plotting.builders.grow.tree_map import TreeMap
from ensemble_lab.plotting.maps import truncate_label
from ensemble_lab_app.assets import render_macro
from ensemble_lab_app.settings import PageSettings, split_names
from ensemble_lab_app.views.common.view_model import (
    Card,
    TaskContext,
    ViewModel,
    ViewRequest,
    ViewStep,
    render_headline,
)
from ensemble_lab_app.views.grow.feature_subsets import FeatureSubsets
from ensemble_lab_app.views.grow.gestures import GestureTargets, get_pending_move, locate_targets
from ensemble_lab_app.views.grow.instability import build_instability_view_model
from ensemble_lab_app.views.grow.regions import render_regions

_DEFAULT_GROUPS = {"cut", "diagram", "scores", "offered"}
_INSTABILITY_GROUPS = {"twin", "twin_diagrams"}


def compute_steps(context: TaskContext, request: ViewRequest) -> Iterator[ViewStep]:
    settings = request.to_settings()
    config = GrowConfig.from_settings(settings, context.table, settings.sample, settings.cuts)
    result = GrowResult.from_cache(context.cache, config)
    yield from map(ViewStep, result.fit_incrementally())
    # Unless `cards` names groups, the trees before and after a change of points replace the other cards.
    groups = set(split_names(settings.cards)) or (_INSTABILITY_GROUPS if settings.change else _DEFAULT_GROUPS)
    perturbed_pair = []
    if groups & _INSTABILITY_GROUPS:
        perturbed_pair = [
            GrowResult.from_cache(context.cache, perturbed_config)
            for perturbed_config in result.create_perturbed_pair(settings.change or 1)
        ]
    for perturbed_result in perturbed_pair:
        yield from map(ViewStep, perturbed_result.fit_incrementally())
    yield ViewStep(1, partial(_build_view_model, settings, groups, result, perturbed_pair))


def _build_view_model(
    settings: PageSettings, groups: set[str], result: GrowResult, perturbed_pair: list[GrowResult]
) -> ViewModel:
    candidate = CandidateSplit.from_move(result.tree, get_pending_move(settings.cut))
    shown_candidate = candidate if "cut" in groups else None
    display = result.data.task.get_display(settings.error)
    has_feature_subsets = result.config.learner.max_features is not None
    headline = shown_candidate.build_headline() if shown_candidate else build_score_headline(result, display)
    numbers = flatten_summary(result.summary()) | _measure_splits(result, candidate)
    targets = GestureTargets(result.tree.move_count, candidate.leaf.number if candidate else 0)
    cards = []
    if "cut" in groups:
        card, tree_map = _build_map_card(settings, result, candidate)
        if candidate and card.figure:
            targets = locate_targets(tree_map, candidate, card.figure)
        cards.append(_add_split_controls(card, result, candidate))
    if "map" in groups:
        card, _ = _build_map_card(settings, result)
        cards.append(card)
    if "diagram" in groups:
        card = _build_diagram_card(result, shown_candidate, can_change_points=not settings.cards)
        if "cut" in groups:  # the legend moves under the diagram, because the map needs the height
            card = replace(card, legend=cards[0].legend)
            cards[0] = replace(cards[0], legend=None)
        cards.append(card)
    if "scores" in groups:
        span = 3 if has_feature_subsets or settings.cards else 6
        cards.append(Card.from_chart(build_score_chart(result, display), span=span, shape="by-split"))
    if "offered" in groups and (has_feature_subsets or settings.cards):
        subsets = FeatureSubsets(result, candidate)
        cards.append(subsets.build_card())
        numbers["hidden_better"] = subsets.count_better_excluded()
        if has_feature_subsets and subsets.splits and not groups & {"cut", "scores"}:
            headline = subsets.build_headline()
    if cards:
        buttons = _render_buttons(settings, can_split=candidate is not None, can_keep="cut" in groups)
        cards[0] = replace(cards[0], body=Markup(cards[0].body) + buttons)
    if not perturbed_pair:
        return ViewModel(render_headline(headline), cards, numbers, targets=targets)
    before, after = perturbed_pair
    view_model = build_instability_view_model(before, after, can_go_back=not settings.cards)
    return ViewModel(
        view_model.headline, [*cards, *view_model.cards], numbers | view_model.numbers, targets=targets
    )


def _measure_splits(result: GrowResult, candidate: CandidateSplit | None) -> dict[str, float]:
    """Compare the candidate and the root split with the best splits."""
    numbers = {}
    if candidate:
        numbers["yours"] = candidate.split.impurity
        numbers["best"] = candidate.best_split.impurity
        numbers["gap"] = numbers["first_gap"] = candidate.excess_impurity
    if result.tree.split_nodes:
        root = result.tree.split_nodes[0]
        assert root.split and root.best_split
        numbers["first_gap"] = root.split.impurity - root.best_split.impurity
    return numbers


def _render_buttons(settings: PageSettings, can_split: bool, can_keep: bool) -> Markup:
    buttons = [("keep", "Keep split", can_split)] if can_keep else []
    buttons.append(("best", "Take best split", can_split))
    buttons.append(("all", "Grow to the end", can_split))
    buttons.append(("undo", "Undo", bool(settings.cuts)))
    return render_macro("gesture_buttons", buttons)


def _build_map_card(
    settings: PageSettings, result: GrowResult, candidate: CandidateSplit | None = None
) -> tuple[Card, TreeMap]:
    held_out = result.data.test if DATASETS[settings.dataset].is_drawn else None
    tree_map = TreeMap(result.tree, candidate.split.feature if candidate else None, held_out)
    chart = build_map_chart(tree_map, candidate, held_out)
    overlay = render_regions(TreeDiagram(result, candidate), tree_map, chart)
    return Card.from_chart(chart, span=3, shape="growing", overlay=overlay), tree_map


def _add_split_controls(card: Card, result: GrowResult, candidate: CandidateSplit | None) -> Card:
    if candidate is None:
        return replace(card, name="cut", note="No leaf can be split any further.")
    leaf, split = candidate.leaf, candidate.split
    features = [
        (index + 1, truncate_label(result.data.features[index].name)) for index in leaf.candidate_features
    ]
    position_count = len(result.tree.list_splits(leaf, split.feature))
    controls = render_macro(
        "split_controls", features, split.feature + 1, split.position + 1, position_count, candidate.rule
    )
    return replace(
        card, name="cut", hint="Drag the line, or press either strip.", pointer="drag", body=controls
    )


def _build_diagram_card(
    result: GrowResult, candidate: CandidateSplit | None, can_change_points: bool
) -> Card:
    hint = "Press a mixed leaf to split it." if candidate else "Point at a box to light its part of the map."
    body = (
        render_macro("gesture_buttons", [("change", "Change three points", True)])
        if can_change_points
        else Markup()
    )
    chart = build_diagram_chart(TreeDiagram(result, candidate))
    return Card.from_chart(chart, span=3, hint=hint, body=body)
