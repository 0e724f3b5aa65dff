"""Check both tree builders against scikit-learn's `fit`, without pytest, so that Pyodide can run it."""

from dataclasses import asdict, replace
from itertools import product

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_lab.estimators.tree.builder import PublicTreeBuilder, TreeParams
from ensemble_lab.estimators.tree.compiled_builder import CompiledTreeBuilder
from ensemble_lab.metrics.task import Classification, Regression

_TARGETS = [(0, 1), (0, 3), (5, 1)]  # (n_classes, output_count); n_classes=0 is regression
_CHANGED_PARAMS = [
    {},
    {"max_features": 2},
    {"max_depth": 3},
    {"min_samples_leaf": 4},
    {"ccp_alpha": 0.01},
    {"splitter": "random"},
]
_NODE_ARRAYS = ("feature", "threshold", "children_left", "value", "impurity", "weighted_n_node_samples")
BUILDER_CASES = list(product(_TARGETS, _CHANGED_PARAMS))


def check_builders(target, changed_params):
    n_classes, output_count = target
    rng = np.random.default_rng(0)
    X = rng.random((150, 4)).astype(np.float32)
    y = rng.integers(5, size=(150, output_count)).astype(float)
    params = replace(TreeParams(max_features=4), **changed_params)
    estimator_class = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    estimator = estimator_class(**asdict(params), random_state=np.random.RandomState(1))
    task = Classification(n_classes) if n_classes else Regression()
    builders = [
        CompiledTreeBuilder(params, y.shape, task, np.random.RandomState(1)),
        PublicTreeBuilder(params, task, np.random.RandomState(1)),
    ]
    for weights in (None, *rng.poisson(1, (2, 150)).astype(float)):
        expected = estimator.fit(X, y, sample_weight=weights).tree_
        assert expected.node_count > 3
        for builder in builders:
            nodes, apply = builder.build(X, y, weights)
            for name in _NODE_ARRAYS:
                np.testing.assert_array_equal(getattr(nodes, name), getattr(expected, name))
            np.testing.assert_array_equal(apply(X), estimator.apply(X))
