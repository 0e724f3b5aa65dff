"""The members' predictions as tiles of one figure, which renders far faster than one figure per member."""

import numpy as np

from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    create_image_layer,
    create_multiline_layer,
    create_rectangle_layer,
)
from ensemble_lab.plotting.maps import create_map_legend, encode_regions, get_region_palette
from ensemble_lab.plotting.theme import BORDER_COLOR
from ensemble_lab.utils.arrays import Array

GALLERY_COLUMNS = 4
GALLERY_ROWS = 3
TILE_GRID_SIZE = 60

_X_AXIS = Axis((0, GALLERY_COLUMNS))  # a tile is a unit square
_Y_AXIS = Axis((0, GALLERY_ROWS))
_ASPECT = GALLERY_COLUMNS / GALLERY_ROWS
_CURVE_SPAN = (0.04, 0.96)  # within a tile
_BORDER_SPAN = (0.03, 0.97)
_PADDING_CELLS = 2  # around each image tile


def create_gallery_figure(data: Dataset, predictions: Array, color: str) -> Figure:
    """Tile `predictions`, (n_members, n_outputs, height, width), row by row from the top left."""
    rows_from_top, column_indices = np.divmod(np.arange(len(predictions)), GALLERY_COLUMNS)
    row_indices = GALLERY_ROWS - 1 - rows_from_top
    if data.projection.is_curve:
        return _create_curve_gallery(data, predictions[:, 0, 0], row_indices, column_indices, color)
    return _create_image_gallery(data, predictions, row_indices, column_indices)


def _create_curve_gallery(
    data: Dataset, curves: Array, row_indices: Array, column_indices: Array, color: str
) -> Figure:
    x = np.linspace(*_CURVE_SPAN, TILE_GRID_SIZE)
    scaled_curves = np.interp(curves, data.projection.y_range, _CURVE_SPAN)
    paths = [
        np.column_stack([column + x, row + y])
        for row, column, y in zip(row_indices, column_indices, scaled_curves, strict=True)
    ]
    low, high = _BORDER_SPAN
    borders = create_rectangle_layer(
        column_indices + low, column_indices + high, row_indices + low, row_indices + high, None, BORDER_COLOR
    )
    layers = {"frames": borders, "curves": create_multiline_layer(paths, color)}
    return Figure(_X_AXIS, _Y_AXIS, layers, aspect=_ASPECT)


def _create_image_gallery(
    data: Dataset, predictions: Array, row_indices: Array, column_indices: Array
) -> Figure:
    palette = get_region_palette(data.task, hard=False)
    if not data.task.is_classification:
        palette = palette[:-1]  # frees the last uint8 value for the background
    background_index = len(palette)
    tile_size = TILE_GRID_SIZE + 2 * _PADDING_CELLS
    shape = (GALLERY_ROWS * tile_size, GALLERY_COLUMNS * tile_size)
    image = np.full(shape, background_index, dtype=np.min_scalar_type(background_index))
    for row, column, member_predictions in zip(row_indices, column_indices, predictions, strict=True):
        bottom = row * tile_size + _PADDING_CELLS
        left = column * tile_size + _PADDING_CELLS
        tile = np.minimum(encode_regions(data, member_predictions), background_index - 1)
        image[bottom : bottom + TILE_GRID_SIZE, left : left + TILE_GRID_SIZE] = tile
    layers = {"tiles": create_image_layer(image, _X_AXIS.span, _Y_AXIS.span, (*palette, "#ffffff"))}
    legend = [("■", color, text) for _, color, text in create_map_legend(data, truth=False)]
    return Figure(_X_AXIS, _Y_AXIS, layers, legend=legend, aspect=_ASPECT)
