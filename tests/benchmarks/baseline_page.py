"""The baseline page, for `panel serve`: `plain.refit_models` in idiomatic Panel code.

It has three sliders and four figures that are built once. A callback refits, and sends one batched update.
"""

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, LinearColorMapper
from bokeh.palettes import RdBu11
from bokeh.plotting import figure
from plain import refit_models

import ensemble_lab as lab

MAP_SIZE = 200
MODEL_COLORS = {"tree": "grey", "bagging": "teal", "forest": "purple"}


def get_query_integer(key, default):
    return int(pn.state.session_args.get(key, [default])[0])


seed = get_query_integer("seed", 0)
initial_tree_count = get_query_integer("trees", 60)
trees_slider = pn.widgets.IntSlider(label="Trees", start=5, end=500, step=5, value=initial_tree_count)
max_features_slider = pn.widgets.IntSlider(label="Max features", start=1, end=2, value=1)
noise_slider = pn.widgets.FloatSlider(label="Noise", start=0, end=0.5, step=0.01, value=0.2)
sliders = (trees_slider, max_features_slider, noise_slider)

point_source = ColumnDataSource({"x": [], "y": [], "color": []})
image_sources = {
    name: ColumnDataSource({"image": [], "x": [], "y": [], "dw": [], "dh": []}) for name in MODEL_COLORS
}
curve_sources = {name: ColumnDataSource({"x": [], "y": []}) for name in MODEL_COLORS}
color_mapper = LinearColorMapper(RdBu11, low=0, high=255)
maps = {name: figure(name=name, title=name, width=330, height=330, tools="") for name in MODEL_COLORS}
accuracy_chart = figure(title="Test accuracy", width=990, height=260, tools="")
for name, color in MODEL_COLORS.items():
    maps[name].image("image", "x", "y", "dw", "dh", source=image_sources[name], color_mapper=color_mapper)
    maps[name].scatter("x", "y", color="color", source=point_source)
    accuracy_chart.line("x", "y", color=color, source=curve_sources[name])


def update_figures(*_events):
    data = lab.load(seed=seed, noise=noise_slider.value)  # the same rows that the lab uses
    train, test = data.train, data.test
    grid = data.projection.inverse_transform_grid(MAP_SIZE)
    n_trees = trees_slider.value
    results = refit_models(train.X, train.y, test.X, test.y, grid, n_trees, max_features_slider.value)
    x_min, x_max = data.projection.x_range
    y_min, y_max = data.projection.y_range
    extent = {"x": [x_min], "y": [y_min], "dw": [x_max - x_min], "dh": [y_max - y_min]}
    point_colors = np.where(train.y, "red", "blue")
    with pn.io.hold():
        point_source.data = {"x": train.X[:, 0], "y": train.X[:, 1], "color": point_colors}
        for name, result in results.items():
            image = (255 * result["map"][:, 1]).astype(np.uint8).reshape(MAP_SIZE, MAP_SIZE)
            image_sources[name].data = {"image": [image], **extent}
            accuracy = np.broadcast_to(result["curve"], n_trees).copy()
            curve_sources[name].data = {"x": np.arange(1, n_trees + 1), "y": accuracy}
        accuracy_chart.title.text = f"Test accuracy at noise {noise_slider.value:.2f}"


update_figures()
for slider in sliders:
    slider.param.watch(update_figures, "value")
pn.Column(pn.Row(*sliders), pn.Row(*maps.values()), accuracy_chart).servable()
