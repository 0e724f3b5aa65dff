"""Draw the dataset picker's thumbnails, as SVG scatter plots of the synthetic datasets."""

from functools import cache
from urllib.parse import quote

import numpy as np

from ensemble_lab.datasets.definition import DataConfig
from ensemble_lab.datasets.registry import DATASETS, load_dataset
from ensemble_lab.plotting import theme

_COORDINATE_RANGE = (4, 56)  # leaves a margin in the 60 x 60 view box
_MAX_CLASSES = 3


def create_thumbnail_styles() -> str:
    """Return a CSS rule `.thumb-<name>` for each dataset that has a thumbnail."""
    rules = []
    for name, definition in DATASETS.items():
        if definition.thumbnail is not None:
            rules.append(_create_css_rule(DataConfig(name, **definition.thumbnail)))
    return "".join(rules)


@cache
def _create_css_rule(config: DataConfig) -> str:
    encoded_svg = quote(_render_svg(config), safe=" /=:")
    return f'.thumb-{config.name}{{background-image:url("data:image/svg+xml,{encoded_svg}")}}'


def _render_svg(config: DataConfig) -> str:
    """Plot the target against the only feature, or else the first two features colored by class."""
    sample = load_dataset(config).train
    if sample.X.shape[1] == 1:
        vertical_values = sample.y
        masks_by_color = {theme.MUTED_COLOR: np.ones(len(sample.y), dtype=bool)}
    else:
        vertical_values = sample.X[:, 1]
        masks_by_color = {theme.CLASS_COLORS[label]: sample.y == label for label in range(_MAX_CLASSES)}
    x = _scale_to_view_box(sample.X[:, 0])
    y = _scale_to_view_box(-vertical_values)  # the y axis of SVG points down

    paths = ""
    for color, mask in masks_by_color.items():
        # A segment of length 0 with round caps is drawn as a dot.
        dots = "".join(f"M{dot_x:.0f} {dot_y:.0f}h0" for dot_x, dot_y in zip(x[mask], y[mask], strict=True))
        paths += f"<path stroke='{color}' d='{dots}'/>"
    return (
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 60 60' stroke-width='3' "
        f"stroke-linecap='round'>{paths}</svg>"
    )


def _scale_to_view_box(values: np.ndarray) -> np.ndarray:
    coordinates: np.ndarray = np.interp(values, (values.min(), values.max()), _COORDINATE_RANGE)
    return coordinates.round()
