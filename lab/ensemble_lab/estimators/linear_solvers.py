"""Solve for the weights of penalized linear models.

In each function, `counts` holds how often each row was drawn, and the result has the intercept first.
"""

import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from ensemble_lab.estimators.fitted import TargetEncoder
from ensemble_lab.utils.arrays import Array

MIN_LOGISTIC_PENALTY = 1e-6  # without a penalty, the coefficients diverge on separable classes
MAX_NEWTON_COEFFICIENTS = 300  # a larger logistic regression uses L-BFGS


def solve_least_squares(X: Array, y: Array, counts: Array) -> Array:
    """Minimize the sum of squared errors."""
    row_scales = np.sqrt(counts, dtype=float)
    design = np.column_stack([row_scales, X * row_scales[:, None]])
    rcond = np.finfo(float).eps * sum(X.shape)
    return np.asarray(np.linalg.lstsq(design, y * row_scales, rcond=rcond)[0])


def solve_ridge(X: Array, y: Array, counts: Array, penalty: float) -> Array:
    """Minimize the sum of squared errors + `penalty` × the sum of squared coefficients."""
    if not penalty:
        return solve_least_squares(X, y, counts)
    row_scales = np.sqrt(counts, dtype=float)
    X_mean = counts @ X / counts.sum()
    y_mean = counts @ y / counts.sum()
    U, singular_values, Vt = np.linalg.svd((X - X_mean) * row_scales[:, None], full_matrices=False)
    projected_y = ((y - y_mean) * row_scales) @ U
    shrunk_inverses = singular_values / (singular_values**2 + penalty)
    coefficients = (shrunk_inverses * projected_y) @ Vt
    intercept = y_mean - X_mean @ coefficients
    return np.append(intercept, coefficients)


def solve_lasso(X: Array, y: Array, counts: Array, penalty: float) -> Array:
    """Minimize half the sum of squared errors + `penalty` × the sum of absolute coefficients."""
    from sklearn.linear_model import Lasso  # slow to import, and most runs never need it

    is_drawn = counts > 0
    model = Lasso(alpha=penalty / counts.sum())
    _fit_without_warnings(model, X[is_drawn], y[is_drawn], counts[is_drawn])
    return np.append(model.intercept_, model.coef_)


def solve_logistic(
    X: Array, target_encoder: TargetEncoder, counts: Array, penalty: float, is_lasso: bool
) -> Array:
    """Return softmax weights of shape (n_classes, 1 + n_terms). An undrawn class has the intercept -inf."""
    from sklearn.linear_model import LogisticRegression

    solver_params: dict[str, Any]
    if is_lasso:
        solver_params = {"solver": "saga", "l1_ratio": 1, "tol": 1e-3, "max_iter": 200, "random_state": 0}
    elif X.shape[1] * len(target_encoder.class_codes) <= MAX_NEWTON_COEFFICIENTS:
        solver_params = {"solver": "newton-cholesky"}
    else:
        solver_params = {"solver": "lbfgs"}
    alpha = max(penalty, MIN_LOGISTIC_PENALTY)
    # scikit-learn 1.10 deprecates C for alpha = 1 / C, which the static site's 1.8 lacks.
    penalty_params = {"alpha": alpha} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / alpha}
    model = LogisticRegression(**penalty_params, **solver_params)
    _fit_without_warnings(model, X.repeat(counts, axis=0), target_encoder.y.repeat(counts))

    weights = np.column_stack([model.intercept_, model.coef_])
    if len(weights) == 1:  # a binary model has one row of log-odds
        weights = np.vstack([-weights, weights]) / 2
    weights = target_encoder.reorder_by_class(weights, model.classes_)
    is_absent = ~np.isin(target_encoder.class_codes, model.classes_)
    weights[is_absent, 0] = -np.inf
    return weights


def _fit_without_warnings(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> None:
    """Fit `model` in place. High powers are nearly collinear, so it may not converge, as its scores show."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", LinAlgWarning)
        model.fit(X, y, sample_weight=sample_weight)
