"""Run both “Show the code” scripts, and compare their results with the numbers on the page."""

import numpy as np
import pandas as pd
import pytest

from ensemble_lab.experiments.results import flatten_summary
from ensemble_lab.reading import Choices, read_table
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.standalone import compute_rendered_view
from ensemble_lab_app.ui.snippets import write_snippets


def run_snippets(state, upload=None):
    """Assert that the lab script reproduces the page exactly. Return the page's and scikit-learn's scores."""
    page_numbers = compute_rendered_view(state).numbers
    lab_script, sklearn_script = write_snippets(state.resolved, upload, page_numbers.get("replicates"))
    lab_namespace = {}
    exec(lab_script, lab_namespace)
    sklearn_namespace = {}
    exec(sklearn_script, sklearn_namespace)
    lab_numbers = flatten_summary(lab_namespace["result"].summary())
    assert lab_numbers == {key: page_numbers[key] for key in lab_numbers}
    return page_numbers, flatten_summary(sklearn_namespace["scores"])


@pytest.mark.parametrize(
    ("link", "tolerance"),
    [
        ("dataset=moons&noise=0.3&trees=37&features=4&max_depth=5&seed=3&boosting=1", 0.025),
        ("view=bootstrap&dataset=breast_cancer&only_mapped=1&min_leaf=3", 0.03),
        ("dataset=sine&learner=polynomial&degree=5&penalty=0.1", 0.002),
        ("dataset=spirals&noise=0.05&trees=100&max_samples=0.1", 0.04),
        ("dataset=spirals&noise=0.05&learner=knn&trees=30&max_samples=0.2", 0.04),
    ],
)
def test_compare_snippets_reproduce_the_page(link, tolerance):
    state = SessionState(parse_link(link))
    page_numbers, sklearn_scores = run_snippets(state)
    for model, score in sklearn_scores.items():
        assert score == pytest.approx(page_numbers[f"{model}.test"], abs=tolerance)


@pytest.mark.parametrize(
    "link", ["view=decomposition&cards=bars&dataset=blobs", "view=correlation&dataset=sine"]
)
def test_decomposition_snippets_reproduce_the_page(link):
    state = SessionState(parse_link(f"{link}&replicates=10&trees=20&n=100"))
    page_numbers, sklearn_scores = run_snippets(state)
    for name, value in sklearn_scores.items():
        assert value == pytest.approx(page_numbers[name], rel=0.15, abs=0.002)


@pytest.mark.parametrize("max_samples", [1, 0.3])
def test_importance_snippets_reproduce_the_page(max_samples):
    state = SessionState(parse_link(f"view=importance&dataset=churn&n=750&noise=0&max_samples={max_samples}"))
    page_numbers, sklearn_scores = run_snippets(state)
    for name, value in sklearn_scores.items():
        assert value == pytest.approx(page_numbers[name], rel=0.2, abs=0.015)


def test_snippets_read_an_upload_with_the_pages_choices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataframe = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "c"])
    name = 'it\'s "mine".csv'
    choices = Choices(leave_out=("b",))
    dataframe.assign(y=dataframe["a"] > 0).to_csv(name, index=False)
    state = SessionState({"dataset": "table"}, read_table(name, choices).table)
    page_numbers, sklearn_scores = run_snippets(state, (name, choices))
    assert sklearn_scores["forest"] == pytest.approx(page_numbers["forest.test"], abs=0.02)
