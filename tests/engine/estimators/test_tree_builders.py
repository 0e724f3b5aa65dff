"""The compiled builder and the public `fit` grow the same trees, and an untested version uses `fit`."""

import pickle
import subprocess
import sys

import pytest
import sklearn

import ensemble_lab as lab
from ensemble_lab.ensemble.base import fit_single_estimator
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.tree.builder import COMPILED_BUILDER_VERSIONS
from ensemble_lab.estimators.tree.compiled_builder import CompiledTreeBuilder
from ensemble_lab.estimators.tree.learner import TreeLearner
from helpers.builder_checks import BUILDER_CASES, check_builders
from helpers.builders import make_table
from helpers.mixed_tables import CLASS_COUNTS, make_mixed_table

pytestmark = pytest.mark.filterwarnings("error")

_SCRIPT_WITHOUT_PRIVATE_NAMES = """
import sklearn, sklearn.tree
sklearn.__version__ = "9.0.0"
del sklearn.tree._splitter.BestSplitter, sklearn.tree._tree.DepthFirstTreeBuilder
import ensemble_lab as lab
print(lab.compare(trees=5).summary()["forest"]["test"])
"""


def test_the_pinned_version_uses_the_compiled_builder():
    assert sklearn.__version__ in COMPILED_BUILDER_VERSIONS


@pytest.mark.parametrize(("target", "changed_params"), BUILDER_CASES)
def test_both_builders_grow_the_trees_of_the_public_fit(target, changed_params):
    check_builders(target, changed_params)


@pytest.mark.parametrize(
    "data_settings",
    [
        {"dataset": "circles"},
        {"dataset": "friedman", "n": 60},
        *({"data": make_mixed_table(n_classes, seed=0)} for n_classes in CLASS_COUNTS),
        # Few rows of many classes, so that each half of the training set lacks some classes.
        {"data": make_table(range(36), [index // 2 for index in range(36)], classes="abcdefghijklmnopqr")},
    ],
)
def test_an_untested_version_gives_the_same_results_through_the_public_fit(data_settings, monkeypatch):
    def compute_summaries():
        settings = data_settings | {"models": list(MODELS), "trees": 2}
        results = (
            lab.compare(**settings),
            lab.decompose(**settings, replicates=4),
            lab.grow(**data_settings, cuts="all"),
        )
        return [result.summary() for result in results]

    expected = compute_summaries()
    monkeypatch.setattr(sklearn, "__version__", "9.0.0")
    monkeypatch.delattr(CompiledTreeBuilder, "build")
    assert compute_summaries() == expected


@pytest.mark.slow
def test_an_untested_version_needs_none_of_the_private_names():
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT_WITHOUT_PRIVATE_NAMES], text=True)
    assert float(output) == lab.compare(trees=5).summary()["forest"]["test"]


def test_tree_nbytes_matches_its_pickled_size():
    tree = fit_single_estimator(lab.load(dataset="friedman", n=2000), TreeLearner())
    assert tree.nbytes == pytest.approx(len(pickle.dumps(tree)), rel=0.02)
