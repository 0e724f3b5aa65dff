"""Add, drag and erase the points of a drawing, with undo. The `points` setting stores the drawing."""

import math
from collections import deque

import numpy as np

from ensemble_lab.datasets.drawing import (
    DRAWING,
    DRAWN_CLASSES,
    MAX_POINTS,
    Point,
    decode_points,
    encode_points,
)
from ensemble_lab.datasets.registry import load_dataset
from ensemble_lab.exceptions import InputError
from ensemble_lab_app.session.actions import Draw
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings

_HIT_RADIUS = 0.03  # as a fraction of the map's width
_MAX_UNDO_STEPS = 100
_MAX_COPIED_POINTS = MAX_POINTS - 100  # so that the user can still add points to a copied sample
_ERASER_PEN = "erase"


class DrawingEditor:
    """Applies strokes to the drawing. A stroke is a press, any number of drags, and a release.

    Undo reverts the last stroke that changed the drawing. Coordinates are in [0, 1].
    """

    def __init__(self, state: SessionState) -> None:
        self._state = state
        self._undo_stack: deque[str] = deque(maxlen=_MAX_UNDO_STEPS)  # earlier values of `points`
        # The state of the current stroke.
        self._selected_index: int | None = None
        self._has_changed = False
        self._is_erasing = False

    @property
    def can_copy_sample(self) -> bool:
        """Whether a drawing can start from the training sample of the current dataset."""
        info = self._state.resolved.info
        dataset = self._state.resolved.dataset
        is_user_data = dataset.is_drawn or dataset.is_uploaded
        return 2 <= len(info.classes) <= len(DRAWN_CLASSES) and info.n_features > 1 and not is_user_data

    def handle_action(self, action: Draw) -> None:
        points = decode_points(self._state.requested_settings.points)
        x = min(max(action.x, 0.0), 1.0)
        y = min(max(action.y, 0.0), 1.0)
        hit_index = _find_hit_point(points, x, y)
        if action.key == "press":
            self._selected_index = hit_index
            self._has_changed = False
            self._is_erasing = self._state.requested_settings.pen == _ERASER_PEN
        match action.key:
            case "press" | "drag" if self._is_erasing:
                if hit_index is not None:
                    self._set_points(points[:hit_index] + points[hit_index + 1 :])
            case "press" if hit_index is None:
                self._add_point(points, x, y)
            case "drag" if self._selected_index is not None and self._selected_index < len(points):
                points[self._selected_index] = Point(x, y, points[self._selected_index].label)
                self._set_points(points)
            case "release" if self._selected_index is not None:
                if not (self._has_changed or self._is_erasing):
                    self._add_point(points, x, y)  # the selected point was not dragged, so this was a click
            case "undo" if self._undo_stack:
                self._state.update_settings(points=self._undo_stack.pop())
            case "clear":
                self._start_drawing([])
            case "copy" if self.can_copy_sample:
                self._start_drawing(self._copy_training_points())

    def _add_point(self, points: list[Point], x: float, y: float) -> None:
        if len(points) >= MAX_POINTS:
            raise InputError(f"A drawing holds at most {MAX_POINTS} points. Erase some, or use a table.")
        self._selected_index = len(points)
        label = DRAWN_CLASSES.index(self._state.requested_settings.pen)
        self._set_points([*points, Point(x, y, label)])

    def _start_drawing(self, points: list[Point]) -> None:
        """Replace the drawing with `points`, and show it in the default view with the default pen."""
        self._selected_index = None
        self._has_changed = False
        self._set_points(points)
        defaults = PageSettings()
        self._state.update_settings(dataset=DRAWING.name, view=defaults.view, pen=defaults.pen)

    def _set_points(self, points: list[Point]) -> None:
        """Store `points`. The first change of a stroke pushes the previous drawing onto the undo stack."""
        previous_encoding = self._state.requested_settings.points
        encoding = encode_points(points)
        if encoding != previous_encoding and not self._has_changed:
            self._undo_stack.append(previous_encoding)
            self._has_changed = True
        if points:
            self._state.update_settings(points=encoding)
        else:  # the eraser has no use in an empty drawing
            self._state.update_settings(points=encoding, pen=PageSettings().pen)

    def _copy_training_points(self) -> list[Point]:
        """Return the current training points, projected onto the map and scaled to [0, 1]."""
        dataset = load_dataset(self._state.resolved.data_config)
        sample = dataset.train.take(slice(_MAX_COPIED_POINTS))
        projection = dataset.projection
        projected_x, projected_y = projection.transform(sample.X, sample.y)
        scaled_x = np.interp(projected_x, projection.x_range, (0, 1)).tolist()
        scaled_y = np.interp(projected_y, projection.y_range, (0, 1)).tolist()
        labels = sample.y.astype(int).tolist()
        return list(map(Point, scaled_x, scaled_y, labels, strict=True))


def _find_hit_point(points: list[Point], x: float, y: float) -> int | None:
    """Return the index of the point nearest to (x, y), or None if none is within `_HIT_RADIUS`."""
    distances = [math.hypot(point.x - x, point.y - y) for point in points]
    min_distance = min(distances, default=math.inf)
    return distances.index(min_distance) if min_distance < _HIT_RADIUS else None
