"""Convert drags on Grow's map and presses of its buttons to changes of settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ensemble_lab.estimators.tree.moves import Move, parse_moves
from ensemble_lab.parameter_parsing import Values
from ensemble_lab.plotting.builders.grow.candidate import CandidateSplit
from ensemble_lab.plotting.builders.grow.tree_map import Box, TreeMap
from ensemble_lab.plotting.figure import Figure
from ensemble_lab.utils.arrays import Array
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.views.common.view_model import Gesture, RenderedView

_MAX_MOVE_NUMBER = 999_999


@dataclass(frozen=True)
class GestureTargets:
    """The targets of gestures, as fractions of the plot area. Leaves and features are 1-based."""

    move_count: int
    leaf: int = 0  # the leaf being split; 0 once the tree is finished
    feature: int = 0  # the feature of the candidate split
    features: tuple[int, ...] = ()  # the features on the x and y axes
    split_positions: dict[int, Array] = field(default_factory=dict)  # by candidate feature on an axis
    leaves: dict[int, Box] = field(default_factory=dict)  # the splittable leaves, by number
    map_box: Box = Box(0, 1, 0, 1)  # noqa: RUF009


def locate_targets(tree_map: TreeMap, candidate: CandidateSplit, figure: Figure) -> GestureTargets:
    tree = tree_map.tree
    leaf = candidate.leaf
    node_boxes = tree_map.compute_boxes()
    split_positions = {}
    for feature, axis in zip(tree_map.features, (figure.x, figure.y), strict=True):
        if feature in leaf.candidate_features:
            positions = tree_map.locate_thresholds(feature, tree.list_splits(leaf, feature).thresholds)
            split_positions[feature + 1] = np.interp(positions, axis.span, (0, 1))
    splittable_leaves = [node for node in tree_map.find_visible_leaves(leaf) if node.best_split]
    return GestureTargets(
        tree.move_count,
        leaf.number,
        feature=candidate.split.feature + 1,
        features=tuple(feature + 1 for feature in tree_map.features),
        split_positions=split_positions,
        leaves={node.number: node_boxes[node].to_fractions(figure) for node in splittable_leaves},
        map_box=tree_map.bounds.to_fractions(figure),
    )


def get_pending_move(text: str) -> Move:
    """Parse the `cut` setting. The empty string gives the default move."""
    return next(iter(parse_moves(text)), Move())


def handle_gesture(settings: PageSettings, rendered_view: RenderedView, gesture: Gesture) -> Values:
    """Derive the moves from `settings`, so that no press is lost while `rendered_view` is stale."""
    moves = parse_moves(settings.cuts)
    move = get_pending_move(settings.cut)
    targets = rendered_view.targets
    match gesture.key:
        case "change":
            return {"change": settings.change + 1}
        case "restore":
            return {"change": 0}
        case "undo":
            # A finished tree ignores any further moves, so undo the last one that it applied.
            applied_moves = moves if targets.leaf else moves[: targets.move_count]
            return _format_move_settings(applied_moves[:-1])
        case _ if not targets.leaf:
            return {}
        case "keep":
            return _format_move_settings([*moves, move])
        case "best":
            return _format_move_settings([*moves, Move("best", move.leaf)])
        case "all":
            return _format_move_settings([*moves, Move("all")])
        case "leaf":
            move = Move(leaf=_parse_number(gesture))
        case "feature":
            move = Move(leaf=move.leaf, feature=_parse_number(gesture))
        case "position":
            move = Move(leaf=move.leaf, feature=targets.feature, position=_parse_number(gesture))
        case "press":
            move = _handle_press(move, targets, gesture)
        case "drag" if move.leaf in (0, targets.leaf):
            move = _handle_drag(move, move.feature or targets.feature, targets, gesture)
    return {"cut": "" if move == Move() else str(move)}


def _parse_number(gesture: Gesture) -> int:
    return min(abs(int(gesture.value)), _MAX_MOVE_NUMBER)


def _format_move_settings(moves: Sequence[Move]) -> Values:
    return {"cuts": ",".join(map(str, moves)), "cut": ""}


def _handle_press(move: Move, targets: GestureTargets, gesture: Gesture) -> Move:
    """A press on a strip selects its feature, and a press on another leaf selects that leaf."""
    is_above = gesture.y > targets.map_box.top
    is_beside = gesture.x > targets.map_box.right
    if is_above != is_beside:
        x_feature, y_feature = targets.features
        return _handle_drag(move, y_feature if is_beside else x_feature, targets, gesture)
    pressed_leaves = [number for number, box in targets.leaves.items() if box.contains(gesture.x, gesture.y)]
    if pressed_leaves and targets.leaf not in pressed_leaves:
        return Move(leaf=pressed_leaves[0])
    return move if is_above else _handle_drag(move, targets.feature, targets, gesture)


def _handle_drag(move: Move, feature: int, targets: GestureTargets, gesture: Gesture) -> Move:
    """Return the move to the possible split that is nearest to the pointer."""
    positions = targets.split_positions.get(feature, np.empty(0))
    if not len(positions):
        return move
    pointer_position = gesture.x if feature == targets.features[0] else gesture.y
    nearest = np.abs(positions - pointer_position).argmin()
    return replace(move, kind="manual", feature=feature, position=int(nearest) + 1)
