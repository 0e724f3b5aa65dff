"""Which models and data each change of the results affects."""

import numpy as np
import pytest

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.experiments.results_version import RESULTS_VERSION, list_result_changes
from ensemble_lab.parameter_parsing import create_settings
from helpers.builders import make_table

ROW_INDICES = np.arange(80)
CATEGORICAL_FEATURES = [Feature("name", tuple("ABCD"))]
TABLES = {
    "plain": make_table(ROW_INDICES % 4, ROW_INDICES % 2, features=CATEGORICAL_FEATURES),
    "missing": make_table(np.where(ROW_INDICES % 9 != 0, ROW_INDICES, np.nan), ROW_INDICES % 2),
    "rare": make_table(
        np.where(ROW_INDICES > 0, ROW_INDICES % 3, 3), ROW_INDICES % 2, features=CATEGORICAL_FEATURES
    ),
    "skewed": make_table(np.c_[ROW_INDICES % 7, ROW_INDICES % 5], 1.2**ROW_INDICES, ()),
    "uniform": make_table(np.c_[ROW_INDICES % 7, ROW_INDICES % 5], ROW_INDICES, ()),
    "three classes": make_table(ROW_INDICES % 4, ROW_INDICES % 3, "xyz", CATEGORICAL_FEATURES),
}


@pytest.mark.parametrize(
    ("table_name", "learner", "model_name", "expected_phrases"),
    [
        (None, "tree", "forest", []),
        (None, "knn", "tree", []),
        (None, "tree", "boosting", ["boosting"]),
        ("plain", "tree", "extra", []),
        ("plain", "knn", "bagging", ["k-NN"]),
        ("missing", "tree", "tree", ["missing values"]),
        ("missing", "line", "bagging", []),
        ("missing", "line", "extra", ["missing values"]),
        ("rare", "tree", "bagging", ["rare levels"]),
        ("skewed", "tree", "forest", ["skewed"]),
        ("skewed", "tree", "tree", []),
        ("uniform", "tree", "forest", []),
        ("three classes", "tree", "forest", ["order"]),
    ],
)
def test_changes_since_version_1_depend_on_the_model_and_the_data(
    table_name, learner, model_name, expected_phrases
):
    config = create_experiment_config(create_settings({"learner": learner}), TABLES.get(table_name))
    changes = list_result_changes(config, [model_name], since_version=1)
    assert all(phrase in change for phrase, change in zip(expected_phrases, changes, strict=True))
    assert list_result_changes(config, [model_name], RESULTS_VERSION) == []


def test_level_can_be_rare_in_a_replicate_but_not_in_the_training_set():
    table = make_table(
        np.where(ROW_INDICES < 5, 3, ROW_INDICES % 3), ROW_INDICES % 2, features=CATEGORICAL_FEATURES
    )
    config = create_experiment_config(create_settings({"split": "last"}), table)
    assert list_result_changes(config, ["tree"], since_version=1) == []
    assert "rare levels" in list_result_changes(config, ["tree"], since_version=1, n_replicates=2)[0]
