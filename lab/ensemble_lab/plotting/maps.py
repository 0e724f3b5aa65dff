"""Maps of predictions on a dataset's projection: decision regions, shades or a curve, with the data."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ensemble_lab.datasets.dataset import Dataset, Sample
from ensemble_lab.datasets.feature import Feature
from ensemble_lab.datasets.projection import NO_FEATURE, Span
from ensemble_lab.metrics.scoring import TIE_TOLERANCE
from ensemble_lab.metrics.task import Task
from ensemble_lab.plotting import theme
from ensemble_lab.plotting.figure import (
    Axis,
    Figure,
    Layer,
    create_area_layer,
    create_date_axis,
    create_image_layer,
    create_line_layer,
    create_multiline_layer,
    create_scatter_layer,
    create_ticked_axis,
)
from ensemble_lab.plotting.legend import LegendEntry
from ensemble_lab.utils.arrays import Array
from ensemble_lab.utils.formatting import format_number

MAX_DRAWN_POINTS = 2000
CLASS_COLOR = "class"  # as an outline colour: that of each point's class
SHADE_COUNT = 256

_CODES_PER_CLASS = 101  # one for each whole percentage
_REGION_OPACITY = 0.65
_TICK_COUNT = 5
_MAX_AXIS_LABEL_LENGTH = 34
_MAX_TICK_LABEL_LENGTH = 14
_MAX_TOOLTIP_CLASS_LENGTH = 18
_MAX_DATE_LENGTH = len("YYYY-MM-DD hh:mm:ss")
_MAX_OPAQUE_POINTS = 1000
_MAX_TEST_ROWS_FOR_LARGE_MARKERS = 500
_TRUTH_GRID_SIZE = 200
_CANVAS_MARGIN_SPANS = 20

_GOLDEN_ANGLE = 2.39996  # in radians
_MIN_SPIRAL_POINTS = 10  # fewer duplicates use only the centre of the spiral
_MAX_JITTER_OF_SPACING = 0.4  # below 0.5, so that a point never crosses a split threshold
_MAX_JITTER_OF_SPAN = 0.05


def create_map_axes(data: Dataset) -> tuple[Axis, Axis]:
    """Return the x and y axes. Those of an abstract projection have no ticks."""
    projection = data.projection
    if projection.is_abstract:
        return Axis(projection.x_range, projection.labels[0]), Axis(projection.y_range, projection.labels[1])
    assert projection.axes is not None
    x_feature, y_feature = projection.axes
    x_axis = create_feature_axis(projection.x_range, data.features[x_feature])
    if y_feature != NO_FEATURE:
        y_axis = create_feature_axis(projection.y_range, data.features[y_feature])
    elif projection.is_curve:
        y_axis = create_ticked_axis(projection.y_range, truncate_label(projection.labels[1]), _TICK_COUNT)
    else:
        y_axis = Axis(projection.y_range)
    return x_axis, y_axis


def create_feature_axis(span: Span, feature: Feature) -> Axis:
    label = truncate_label(feature.name, _MAX_AXIS_LABEL_LENGTH)
    if feature.levels:
        tick_labels = [truncate_label(level, _MAX_TICK_LABEL_LENGTH) for level in feature.levels]
        return Axis(span, label, dict(enumerate(tick_labels)))
    if feature.is_date:
        return create_date_axis(span, label, feature.format_value)
    return create_ticked_axis(span, label, _TICK_COUNT)


def truncate_label(text: str, max_length: int = 24) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def get_target_range(data: Dataset) -> Span:
    """Return the range of the training targets. A constant target gets a range of width 1."""
    low, high = float(data.train.y.min()), float(data.train.y.max())
    return (low, high) if high > low else (low, low + 1)


def to_shade_indices(values: Array, span: Span) -> Array:
    """Map `span` linearly to the indices of a palette of `SHADE_COUNT` colours, clipping other values."""
    return np.asarray(np.rint(np.interp(values, span, (0, SHADE_COUNT - 1))), dtype=np.uint8)


def encode_regions(data: Dataset, predictions: Array) -> Array:
    """Convert `predictions`, (n_outputs, height, width), to indices into `get_region_palette`.

    For classification, an index is 101 * the predicted class + its percentage, or 0 for a tie.
    """
    if not data.task.is_classification:
        return to_shade_indices(predictions[0], get_target_range(data))
    # Masks are viewed as uint8 indicators, which keeps the intermediate arrays small.
    if len(predictions) == 1:
        margin = predictions[0] - 0.5
        # The cast truncates, so adding 0.5 rounds to the nearest percentage.
        percentages = (100 * np.abs(margin) + (50.5 + TIE_TOLERANCE)).astype(np.uint8)
        predicted_class = (margin > 0).view(np.uint8)
        codes = percentages + np.uint8(_CODES_PER_CLASS) * predicted_class
        has_winner = np.abs(margin) > TIE_TOLERANCE
    else:
        max_probability = predictions.max(axis=0)
        percentages = (100 * max_probability + (0.5 + TIE_TOLERANCE)).astype(np.uint16)
        indicators = (predictions >= max_probability - TIE_TOLERANCE).view(np.uint8)
        argmax = sum(indicators[index] * np.uint16(index) for index in range(1, len(indicators)))
        codes = percentages + np.uint16(_CODES_PER_CLASS) * argmax
        has_winner = indicators.sum(axis=0, dtype=np.uint8) == 1
    return np.asarray(codes * has_winner.view(np.uint8))


@lru_cache(32)
def get_region_palette(task: Task, hard: bool) -> tuple[str, ...]:
    """Return the colours of `encode_regions`. Unless `hard`, a class's colour fades towards a tie."""
    if not task.is_classification:
        return theme.interpolate_colors(theme.REGRESSION_COLORS, SHADE_COUNT, _REGION_OPACITY)
    tie_percentage = 100 // task.n_classes
    palette: list[str] = []
    for color in map(theme.lighten_color, theme.CLASS_COLORS[: task.n_classes]):
        weakest_color = color if hard else theme.TIE_COLOR
        palette += [theme.TIE_COLOR] * tie_percentage
        palette += theme.interpolate_colors((weakest_color, color), _CODES_PER_CLASS - tie_percentage)
    return tuple(palette)


def _format_region_tooltips(data: Dataset) -> tuple[str, ...]:
    """Return the tooltip of each index of `encode_regions`."""
    if not data.task.is_classification:
        values = np.linspace(*get_target_range(data), SHADE_COUNT)
        return tuple(f"about {data.format_target(value)}" for value in values)
    class_names = [truncate_label(name, _MAX_TOOLTIP_CLASS_LENGTH) for name in data.classes]
    tie_percentage = 100 // data.task.n_classes
    tooltips = [
        f"{percentage}% {name}" if percentage >= tie_percentage else ""
        for name in class_names
        for percentage in range(_CODES_PER_CLASS)
    ]
    return ("a tie", *tooltips[1:])


def has_color_scale(data: Dataset) -> bool:
    """Return whether a map shows the target as a shade, rather than as a class or a height."""
    return not data.task.is_classification and not data.projection.is_curve


def create_class_scatters(
    data: Dataset,
    positions: Array,
    targets: Array,
    size: float | Array,
    *,
    edge: str | None,
    fill: str | None = None,
    **style: Any,
) -> list[Layer]:
    """Return one scatter layer per class, or a single one for regression. `positions` is (2, n_rows).

    The default `fill` encodes the target. `edge` is a colour, `CLASS_COLOR`, or None for no outline.
    """
    layers = []
    for index in range(max(1, data.task.n_classes)):
        if data.task.is_classification:
            color = theme.CLASS_COLORS[index]
            is_in_class = targets == index
        else:
            color = theme.MUTED_COLOR
            is_in_class = np.ones(len(targets), dtype=bool)
        fill_color: str | list[str] = fill or color
        if fill is None and has_color_scale(data):
            palette = theme.interpolate_colors(theme.REGRESSION_COLORS, SHADE_COUNT)
            fill_color = [palette[shade] for shade in to_shade_indices(targets, get_target_range(data))]
        line_color = color if edge == CLASS_COLOR else edge
        sizes = size[is_in_class] if isinstance(size, np.ndarray) else size
        marker = theme.CLASS_MARKERS[index]
        x, y = positions[:, is_in_class]
        layers.append(create_scatter_layer(x, y, fill_color, sizes, marker, line_color=line_color, **style))
    return layers


def create_point_layers(
    data: Dataset, sample: Sample, size: float = 0, counts: Array | None = None
) -> dict[str, Layer]:
    """Return the rows as markers. With `counts`, a marker's area is its row's count, and 0 is hollow."""
    sample = sample.take(slice(MAX_DRAWN_POINTS))
    x, y = data.projection.transform(sample.X, sample.y)
    positions = np.array(_jitter_duplicates(data, x, y))
    size = size or _choose_marker_size(len(sample))
    edge, alpha = _choose_edge_and_alpha(data, len(sample))
    if counts is None:
        scatters = create_class_scatters(data, positions, sample.y, size, edge=edge, fill_alpha=alpha)
        return {f"points{index}": layer for index, layer in enumerate(scatters)}

    counts = counts[: len(sample)]
    is_in_bag, is_oob = counts > 0, counts == 0
    sizes = 0.9 * size * np.sqrt(counts[is_in_bag], dtype=float)
    solid_layers = create_class_scatters(
        data, positions[:, is_in_bag], sample.y[is_in_bag], sizes, edge=edge, fill_alpha=alpha
    )
    hollow_layers = create_class_scatters(
        data, positions[:, is_oob], sample.y[is_oob], size, edge=CLASS_COLOR, fill="white", line_width=1.3
    )
    layers: dict[str, Layer] = {}
    for index, (solid_layer, hollow_layer) in enumerate(zip(solid_layers, hollow_layers, strict=True)):
        layers |= {f"points{index}": solid_layer, f"hollow{index}": hollow_layer}
    return layers


def _choose_marker_size(n_points: int) -> float:
    """Return a diameter in pixels that keeps the markers' total area about constant."""
    max_size = 7 if n_points > 80 else 9
    return float(np.clip(110 / np.sqrt(n_points + 1), 3, max_size))


def _choose_edge_and_alpha(data: Dataset, n_points: int) -> tuple[str | None, float]:
    """Return the markers' outline colour and fill opacity."""
    if has_color_scale(data):
        return theme.TEXT_COLOR, 1.0
    if n_points > _MAX_OPAQUE_POINTS:
        # Opaque markers would hide the classes drawn earlier, or a fitted curve.
        return None, 0.13 if data.projection.is_curve else 0.6
    return "white", 0.45 if data.projection.is_curve else 1.0


def _jitter_duplicates(data: Dataset, x: Array, y: Array) -> tuple[Array, Array]:
    """Spread a table's rows with equal coordinates on a golden-angle spiral around their position."""
    if data.generator is not None or data.projection.is_curve or not len(x):
        return x, y
    _, groups, group_sizes = np.unique(x + 1j * y, return_inverse=True, return_counts=True, equal_nan=False)
    order = groups.argsort(kind="stable")
    group_starts = group_sizes.cumsum() - group_sizes
    ranks_in_group = np.empty(len(x))
    ranks_in_group[order] = np.arange(len(x)) - group_starts[groups[order]]
    radii = np.sqrt(ranks_in_group / max(group_sizes.max(), _MIN_SPIRAL_POINTS))
    offsets = radii * np.exp(1j * _GOLDEN_ANGLE * ranks_in_group)
    x_jitter = _compute_max_jitter(x, data.projection.x_range) * offsets.real
    y_jitter = _compute_max_jitter(y, data.projection.y_range) * offsets.imag
    return x + x_jitter, y + y_jitter


def _compute_max_jitter(values: Array, span: Span) -> float:
    distinct_values = np.unique(values[~np.isnan(values)])
    min_spacing = np.diff(distinct_values).min(initial=np.inf)
    return float(min(_MAX_JITTER_OF_SPACING * min_spacing, _MAX_JITTER_OF_SPAN * (span[1] - span[0])))


def create_error_layer(data: Dataset, misclassified: Sample) -> Layer:
    """Return a cross on each `misclassified` row."""
    x, y = data.projection.transform(misclassified.X, misclassified.y)
    size = 6 if len(data.test) > _MAX_TEST_ROWS_FOR_LARGE_MARKERS else 14
    return create_scatter_layer(x, y, None, size, "x", line_color=theme.TEXT_COLOR, line_width=1.5)


def create_query_layer(x: Sequence[float], y: Sequence[float], marker: str = "circle_cross") -> Layer:
    """Return a large hollow marker on each query point."""
    return create_scatter_layer(x, y, None, 19, marker, line_color=theme.TEXT_COLOR, line_width=2.2)


def create_truth_layers(data: Dataset) -> dict[str, Layer]:
    """Return the true curve or decision boundary as a dashed line. Only synthetic data has one."""
    if data.generator is None:
        return {}
    if data.projection.is_curve:
        x = data.projection.create_grid(_TRUTH_GRID_SIZE)[0]
        y = data.generator.compute_truth(data.projection.inverse_transform_grid(_TRUTH_GRID_SIZE))[0]
        return {"truth": create_line_layer(x, y, theme.TEXT_COLOR, 1.6, "dashed")}
    return {"truth": create_multiline_layer(data.decision_boundary, theme.TEXT_COLOR, 1.6, "dashed")}


def create_extrapolation_layers(data: Dataset, y_span: Span) -> dict[str, Layer]:
    """Shade the part of the x range that lies beyond the data, if there is one."""
    if data.projection.data_x_max is None:
        return {}
    x = [data.projection.data_x_max, data.projection.x_range[1]]
    bottom, top = y_span
    return {"beyond": create_area_layer(x, [bottom, bottom], [top, top], theme.MUTED_COLOR, alpha=0.1)}


def clip_for_canvas(values: Array, span: Span) -> Array:
    """Clip `values` far outside `span`. A polynomial can reach 1e9, which a canvas cannot draw."""
    low, high = span
    margin = _CANVAS_MARGIN_SPANS * (high - low)
    return np.asarray(np.clip(values, low - margin, high + margin))


def create_prediction_figure(
    data: Dataset, predictions: Array, color: str, overlay: dict[str, Layer], hard: bool = False
) -> Figure:
    """Return a map of `predictions`, (n_outputs, height, width), with the layers of `overlay`.

    A regression on one feature is drawn as a curve in `color`, and any other model as an image.
    """
    projection = data.projection
    x_axis, y_axis = create_map_axes(data)
    legend = create_map_legend(data, truth="truth" in overlay)
    if projection.is_curve:
        curve = predictions[0, 0]
        x = projection.create_grid(len(curve))[0]
        line = create_line_layer(x, clip_for_canvas(curve, projection.y_range), color)
        layers = {**create_extrapolation_layers(data, projection.y_range), **overlay, "fitted": line}
        tooltips = tuple(map(data.format_target, curve))
        return Figure(x_axis, y_axis, layers, tooltip_labels=tooltips, legend=legend)
    palette = get_region_palette(data.task, hard)
    image = create_image_layer(
        encode_regions(data, predictions), projection.x_range, projection.y_range, palette
    )
    layers = {"regions": image, **overlay}
    tooltips = _format_region_tooltips(data)
    return Figure(x_axis, y_axis, layers, tooltip_labels=tooltips, legend=legend, aspect=1)


def tabulate_map(data: Dataset, values: Array, name: str = "") -> dict[str, Any]:
    """Return `values`, (n_outputs, height, width), as table columns, after those of the coordinates."""
    headers = [name] if name else list_output_names(data)
    if data.task.is_classification:
        # Remove rounding error such as 1e-17. A regression target may be that small, so it is not rounded.
        values = values.round(9)
    columns = {header: output.ravel() for header, output in zip(headers, values, strict=True)}
    return tabulate_grid(data, values.shape[-1]) | columns


def tabulate_grid(data: Dataset, size: int) -> dict[str, Any]:
    """Return the coordinates of each grid cell as table columns, with levels and dates as text."""
    coordinates = np.meshgrid(*data.projection.create_grid(size))
    columns = {}
    for axis_index, feature in enumerate(_list_axis_features(data)):
        header = data.projection.labels[axis_index] or "up"
        columns[header] = feature.format_cells(coordinates[axis_index].ravel())
    return columns


def format_position(data: Dataset, x: float, y: float) -> str:
    """Return "label = value" for each labelled input axis, separated by commas."""
    projection = data.projection
    spans = (projection.x_range, projection.y_range)
    # A curve has one input axis, so `y` is then unused.
    axes = zip(_list_axis_features(data), projection.labels, spans, (x, y), strict=False)
    return ", ".join(
        f"{truncate_label(label)} = {_format_coordinate(value, feature, span)}"
        for feature, label, span, value in axes
        if label
    )


def _format_coordinate(value: float, feature: Feature, span: Span) -> str:
    if feature.is_date:
        return feature.format_value(value)[:_MAX_DATE_LENGTH]
    if feature.levels:
        return feature.format_value(value)
    low, high = span
    return format_number(value, 3, scale=(high - low) / 10)


def _list_axis_features(data: Dataset) -> list[Feature]:
    """Return the feature on each input axis, or an unnamed numeric one. A curve's y axis is not an input."""
    indices = data.projection.axes or (NO_FEATURE, NO_FEATURE)
    features = [Feature("") if index == NO_FEATURE else data.features[index] for index in indices]
    return features[:1] if data.projection.is_curve else features


def list_output_names(data: Dataset) -> list[str]:
    classes = data.classes[1:] if data.task.n_classes == 2 else data.classes
    return [f"vote for “{name}”" for name in classes] or [f"predicted {data.target}"]


def create_map_legend(data: Dataset, truth: bool = True) -> list[LegendEntry]:
    """Return the entries of the classes or the colour scale and, with `truth`, that of the true function."""
    entries: list[LegendEntry] = []
    if data.task.is_classification:
        class_names = map(truncate_label, data.classes)
        entries += zip(theme.CLASS_SYMBOLS, theme.CLASS_COLORS, class_names, strict=False)
    elif has_color_scale(data):
        low, high = get_target_range(data)
        entries += [
            ("■", theme.REGRESSION_COLORS[0], f"{truncate_label(data.target)} {data.format_target(low)}"),
            ("■", theme.REGRESSION_COLORS[-1], data.format_target(high)),
        ]
    if truth:
        entries += create_truth_legend(data)
    return entries


def create_truth_legend(data: Dataset) -> list[LegendEntry]:
    has_truth = data.generator is not None and (data.projection.is_curve or len(data.decision_boundary) > 0)
    if not has_truth:
        return []
    text = "true boundary" if data.task.is_classification else "true curve"
    return [("╌", theme.TEXT_COLOR, text)]
