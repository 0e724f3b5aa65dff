"""Write the scikit-learn pipelines around a learner's estimator, for "Show the code"."""

from ensemble_lab.utils.code import Code, combine_code, write_call


def write_pipeline(scaling: list[Code], estimator: Code, has_categories: bool) -> Code:
    """Impute and scale the numeric columns, and one-hot encode the others. Without `scaling`, do neither."""
    if not scaling:
        return estimator
    steps = [write_call("sklearn.impute.SimpleImputer", add_indicator=True), *scaling]
    if has_categories:
        encoder = write_call(
            "sklearn.preprocessing.OneHotEncoder", handle_unknown="ignore", sparse_output=False
        )
        categorical = combine_code(f"({encoder}, nominal)", [encoder])
        numeric = write_call("sklearn.pipeline.make_pipeline", *steps)
        steps = [write_call("sklearn.compose.make_column_transformer", categorical, remainder=numeric)]
    return write_call("sklearn.pipeline.make_pipeline", *steps, estimator)


def write_target_scaling(regressor: Code) -> Code:
    """Wrap `regressor` so that it is fitted to the standardized target, as it is in the lab."""
    scaler = write_call("sklearn.preprocessing.StandardScaler")
    return write_call("sklearn.compose.TransformedTargetRegressor", regressor, transformer=scaler)
