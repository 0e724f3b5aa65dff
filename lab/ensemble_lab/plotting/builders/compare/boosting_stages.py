"""Maps of boosting stages: each stage's correction, with the residuals that it was fitted to."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.ensemble.base import Ensemble
from ensemble_lab.ensemble.boosting import BoostingStage, compute_stage_residuals
from ensemble_lab.ensemble.grid_predictions import MAP_SIZE, predict_on_grid
from ensemble_lab.plotting import gallery, maps, theme
from ensemble_lab.plotting.figure import Figure, Layer, create_scatter_layer
from ensemble_lab.utils.arrays import Array

_MAX_TILE_POINTS = 120
_TILE_SPAN = (0.04, 0.96)  # the part of a tile's side that holds the plane


class _ResidualMarkers(NamedTuple):
    """`x` has shape (n_rows,), and the other fields (n_stages, n_rows)."""

    x: Array
    y: Array
    sizes: Array
    colors: Array


@dataclass(frozen=True)
class BoostingStages:
    """The first `stage_count` stages of a boosted ensemble."""

    ensemble: Ensemble
    stage_count: int

    @property
    def data(self) -> Dataset:
        return self.ensemble.data

    @property
    def note(self) -> str:
        correction = "Line: its tree" if self.data.projection.is_curve else "Colour: its contribution"
        return f"{correction}. Dots: the mistakes it was given"

    def compute_corrections(self, grid_size: int, start: int = 0) -> Array:
        """Return what each stage from index `start` adds, with shape (stages, outputs, height, width)."""
        stages = cast(list[BoostingStage], self.ensemble.members[start : self.stage_count])
        return predict_on_grid(
            self.data,
            grid_size,
            lambda inputs: np.array([stage.predict_correction(inputs) for stage in stages]),
        )

    def create_gallery(self, corrections: Array, color: str) -> Figure:
        projection = self.data.projection
        figure = gallery.create_gallery_figure(self.data, self._scale_corrections(corrections), color)
        markers = self._create_markers(_MAX_TILE_POINTS, max_size=6.0)
        row, column = np.divmod(np.arange(self.stage_count)[:, None], gallery.GALLERY_COLUMNS)
        x = column + np.interp(markers.x, projection.x_range, _TILE_SPAN)
        y = gallery.GALLERY_ROWS - 1 - row + np.interp(markers.y, projection.y_range, _TILE_SPAN)
        colors = markers.colors.ravel().tolist()
        residuals = {
            "mistakes": create_scatter_layer(
                x.ravel(), y.ravel(), colors, markers.sizes.ravel(), line_color=None
            )
        }
        layers = residuals | figure.layers if projection.is_curve else figure.layers | residuals
        return replace(figure, layers=layers)

    def map_last_stage(self) -> tuple[Array, dict[str, Layer]]:
        """Return the last stage's map at full size, and its residuals as an overlay."""
        corrections = self.compute_corrections(MAP_SIZE, start=self.stage_count - 1)
        markers = self._create_markers(maps.MAX_DRAWN_POINTS, max_size=12.0)
        residuals = create_scatter_layer(
            markers.x, markers.y[-1], markers.colors[-1].tolist(), markers.sizes[-1]
        )
        return self._scale_corrections(corrections)[0], {"given": residuals}

    def _scale_corrections(self, corrections: Array) -> Array:
        """Convert to the colour scale of a map, centred on zero. A curve keeps the scale of the residuals."""
        data = self.data
        if data.projection.is_curve:
            learning_rate = getattr(self.ensemble.ensemble_config, "learning_rate", 1)
            return np.asarray(np.mean(data.projection.y_range) + corrections / learning_rate)
        if data.task.is_multiclass:
            corrections = corrections - corrections.mean(axis=1, keepdims=True)
        max_magnitudes = np.abs(corrections).max(axis=(1, 2, 3), keepdims=True)
        normalized = corrections / np.maximum(max_magnitudes, 1e-300)
        if data.task.is_multiclass:
            weights = np.exp(4 * normalized)
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))
        span = (0, 1) if data.task.is_classification else maps.get_target_range(data)
        return np.asarray(np.interp(normalized, (-1, 1), span))

    def _create_markers(self, max_count: int, max_size: float) -> _ResidualMarkers:
        """Encode each residual as a marker's size, or on a curve as its height."""
        data, sample = self.data, self.data.train.take(slice(max_count))
        residuals = compute_stage_residuals(self.ensemble, sample, self.stage_count)
        x, y = data.projection.transform(sample.X, sample.y)
        if data.projection.is_curve:
            heights = np.mean(data.projection.y_range) + residuals[:, 0]
            sizes = np.full(heights.shape, max_size / 2)
            return _ResidualMarkers(x, heights, sizes, np.full(heights.shape, theme.TERM_COLORS["noise"]))
        magnitudes = np.abs(residuals).max(axis=1)
        max_magnitudes = magnitudes.max(axis=1, keepdims=True)
        sizes = max_size * magnitudes / np.where(max_magnitudes > 0, max_magnitudes, 1)
        if data.task.is_classification:
            colors = np.tile(np.array(theme.CLASS_COLORS)[sample.y.astype(int)], (self.stage_count, 1))
        else:
            colors = np.where(residuals[:, 0] > 0, theme.REGRESSION_COLORS[-1], theme.TERM_COLORS["variance"])
        return _ResidualMarkers(x, np.tile(y, (self.stage_count, 1)), sizes, colors)
