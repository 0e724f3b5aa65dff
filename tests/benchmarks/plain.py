"""The baseline: three models refitted with idiomatic scikit-learn code."""

import warnings

import numpy as np
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier


def refit_models(X, y, X_test, y_test, grid, n_trees=60, max_features=1):
    """Fit a tree, bagging and a forest, and return a dict of results for each, by model name.

    `map` holds the class probabilities on `grid`, of shape (n_points, n_classes). `curve` is the test
    accuracy with 1, 2, ... trees, `train` the training accuracy, and `oob` an ensemble's out-of-bag accuracy.
    """
    models = {
        "tree": DecisionTreeClassifier(random_state=0),
        "bagging": BaggingClassifier(n_estimators=n_trees, oob_score=True, random_state=0),
        "forest": RandomForestClassifier(n_trees, max_features=max_features, oob_score=True, random_state=0),
    }
    results = {}
    for name, model in models.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
            warnings.filterwarnings("ignore", "invalid value encountered in divide")
            model.fit(X, y)
        members = getattr(model, "estimators_", [model])
        cumulative_votes = np.cumsum([member.predict_proba(X_test) for member in members], axis=0)
        staged_predictions = model.classes_[cumulative_votes.argmax(axis=2)]
        results[name] = {
            "map": model.predict_proba(grid),
            "curve": (staged_predictions == y_test).mean(axis=1),
            "train": model.score(X, y),
            "oob": getattr(model, "oob_score_", None),
        }
    return results
