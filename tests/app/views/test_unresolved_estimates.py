"""An estimate that is negative or below its standard error is not drawn or printed as a measured value."""

from dataclasses import replace

import numpy as np
import pytest

import ensemble_lab as lab
from ensemble_lab.experiments.decomposition import format_estimate_with_error
from ensemble_lab.metrics.bias_variance import compute_bias2_and_variance, compute_point_bias2
from ensemble_lab.metrics.scoring import Estimate
from ensemble_lab.plotting.builders import build_result_charts
from ensemble_lab.plotting.estimates import create_band
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from helpers.view_checks import compute_final_view_model

POLYNOMIAL = "dataset=sine&n=40&noise=0.3&learner=polynomial&trees=5&replicates=8"


def compute_view_model(link):
    return compute_final_view_model(SessionState.create_strict(parse_link(link)).settings, LRUCache())


def get_card(view_model, name):
    return next(card for card in view_model.cards if card.name == name)


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        (Estimate(-114, 577), "< 1,154"),
        (Estimate(0.001, 0.002), "< 0.0050"),
        (Estimate(0.25, 0.1), "0.250 ± 0.10"),
        (Estimate(0, 0), "0"),
    ],
)
def test_an_unresolved_estimate_is_printed_as_an_upper_bound(estimate, expected):
    assert format_estimate_with_error(estimate) == expected


def test_a_band_has_no_height_across_an_unresolved_estimate():
    band = create_band("band", [Estimate(5, 1), Estimate(4, 1), Estimate(1, 9), Estimate(3, 1)], "red")
    is_drawn = np.isfinite(band.band[0])
    heights = np.interp([0.5, 1.5, 2, 2.5], band.x[is_drawn], (band.band[1] - band.band[0])[is_drawn])
    assert heights.tolist() == [2, 0, 0, 0]


def test_bias_at_each_point_averages_to_the_whole_jackknife():
    rng = np.random.default_rng(0)
    predictions, truth = rng.random((6, 3, 20)), rng.random((3, 20))
    expected, _ = compute_bias2_and_variance(predictions, truth, uses_halves=False)
    np.testing.assert_allclose(compute_point_bias2(predictions, truth).mean(axis=1), expected)


def test_a_sweep_draws_and_downloads_only_resolved_estimates():
    view_model = compute_view_model(f"view=sweep&{POLYNOMIAL}&sweep=degree&sweep_values=1,5,9,15")
    degrees = (1, 5, 9, 15)
    card = get_card(view_model, "sweep-bias")
    unresolved_count = 0
    for model in ("tree", "bagging"):
        values, errors = (
            np.array([view_model.numbers[f"{model}.{key}.{degree}"] for degree in degrees])
            for key in ("bias2", "bias2_se")
        )
        is_unresolved = values < errors
        unresolved_count += np.count_nonzero(is_unresolved)
        for layer_name in (model, f"{model} dots"):
            assert np.isnan(card.figure.layers[layer_name].properties["y"]).tolist() == is_unresolved.tolist()
        expected = np.where(is_unresolved, np.nan, values)
        np.testing.assert_array_equal(card.numbers()[f"{model} bias2"], expected)
    assert 0 < unresolved_count < 8
    assert "upper bound" in card.note and "not measurable at" in card.summary


def test_a_printed_sweep_gives_bounds():
    result = lab.sweep("degree", [1, 15], **parse_link(POLYNOMIAL), models="tree")
    terms = result.summary()["tree"]
    assert terms["bias2"][1] < terms["bias2_se"][1]
    assert [row[4].startswith("<") for row in result.create_table()[1:]] == [False, True]


def test_bias_and_variance_shows_no_unresolved_estimate():
    view_model = compute_view_model(f"view=decomposition&{POLYNOMIAL}&degree=15&details=1")
    assert view_model.numbers["tree.bias2"] < view_model.numbers["tree.bias2_se"]
    bars = get_card(view_model, "bars")
    bias_bars = bars.figure.layers["part1"].properties
    assert bias_bars["left"][0] == bias_bars["right"][0]
    assert bars.numbers()["bias2"][0] is None
    assert "Bias²< " in get_card(view_model, "terms").body.striptags()
    for card_name, column in (("where-tree", "bias2"), ("tradeoff", "Bias²")):
        values = get_card(view_model, card_name).numbers()[column]
        assert np.isnan(values).any() and not (values < 0).any()


def test_an_unresolved_variance_is_named_beside_the_bars_and_not_compared():
    result = lab.decompose(dataset="sine", models="tree,bagging", n=30, trees=2, replicates=5)
    bagging = replace(result.terms["bagging"], variance=Estimate(700, 800))
    chart_set = build_result_charts(replace(result, terms=result.terms | {"bagging": bagging}))
    assert "too uncertain to measure" in str(chart_set.headline)
    (bars,) = chart_set.select_chart("bars")
    assert "the variance of bagging (below 2,300)" in bars.legend.note


def test_an_unresolved_correlation_is_not_put_into_the_formula():
    view_model = compute_view_model(f"view=correlation&{POLYNOMIAL}&degree=15")
    assert view_model.numbers["bagging.rho"] < view_model.numbers["bagging.rho_se"]
    assert "correlation below" in view_model.headline.striptags()
    assert "too uncertain" in get_card(view_model, "formula").body
    assert np.isnan(get_card(view_model, "variance").figure.layers["bagging floor"].properties["y"]).all()
