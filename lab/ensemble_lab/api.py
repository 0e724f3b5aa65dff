"""The public Python API. Keyword arguments are the settings, with the same keys as in links."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from ensemble_lab.datasets import registry
from ensemble_lab.datasets.dataset import Dataset
from ensemble_lab.datasets.simulation import Simulation
from ensemble_lab.datasets.table import Table
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments import memory_checks
from ensemble_lab.experiments.compare import CompareRun, Comparison
from ensemble_lab.experiments.config import UserData, create_experiment_config
from ensemble_lab.experiments.decomposition import Decomposition, DecompositionRun
from ensemble_lab.experiments.grow import GrowConfig, GrowResult
from ensemble_lab.experiments.importance import Importance, ImportanceRun, select_importance_model
from ensemble_lab.experiments.replication.parallel_fitting import fit_training_sets
from ensemble_lab.experiments.replication.variants import (
    create_variants,
    list_default_values,
    resolve_sweep_key,
)
from ensemble_lab.experiments.sweep import SweepResult, SweepRun
from ensemble_lab.keywords import SettingKeywords
from ensemble_lab.parameter_parsing import create_settings, extract_estimator, format_settings_help
from ensemble_lab.parameters import Settings
from ensemble_lab.reading.options import Task
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.parallel import run_with_progress

if TYPE_CHECKING:
    from pandas import DataFrame

type Data = str | PathLike[str] | DataFrame | tuple[Any, Any] | Table | Simulation | None


def document_settings[Call: Callable[..., Any]](settings_class: type[Settings]) -> Callable[[Call], Call]:
    """Return a decorator that lists the settings of `settings_class` in a call's docstring and signature."""

    def decorate(call: Call) -> Call:
        description, heading, examples = (inspect.getdoc(call) or "").partition("Examples\n")
        settings_help = format_settings_help(settings_class)
        call.__doc__ = f"{description}Notes\n-----\n{settings_help}\n\n{heading}{examples}"
        vars(call)["__signature__"] = _expand_settings(inspect.signature(call), settings_class)
        return call

    return decorate


def _expand_settings(signature: inspect.Signature, settings_class: type[Settings]) -> inspect.Signature:
    """Add a keyword parameter for each setting, because Jupyter's completion does not read `Unpack`."""
    *named_parameters, variadic_parameter = signature.parameters.values()
    setting_parameters = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for key, setting in settings_class.schema.items()
        if key not in signature.parameters
    ]
    return signature.replace(parameters=[*named_parameters, *setting_parameters, variadic_parameter])


@document_settings(Settings)
def compare(
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    progress: bool = True,
    **settings: Unpack[SettingKeywords],
) -> Comparison:
    """Fit the models to one training set, and score them at every ensemble size.

    Parameters
    ----------
    data : str, path, DataFrame, (X, y) or Simulation, optional
        Your own data, in place of a built-in `dataset`. A path names a CSV, TSV, TXT, ARFF or xlsx file.
    target : str, optional
        The column of a file or DataFrame to predict. By default it is inferred, and the result says so.
    task : {"auto", "classes", "regression"}, default="auto"
        Whether the target holds classes or numbers. With "auto", an estimator given as `learner` decides,
        or else the target's values do.
    group : str, optional
        The column whose equal values stay on one side of every split, or "none" to split row by row.
        By default it is inferred.
    progress : bool, default=True
        Whether to show a progress bar on standard error during long work.
    **settings
        Any setting, by the name that it has in a link, such as `dataset`, `models` or `trees`.
        `learner` also takes a scikit-learn classifier, regressor or pipeline.

    Returns
    -------
    Comparison
        The test, training and out-of-bag scores of each model.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> summary = lab.compare(dataset="circles", trees=20).summary()
    >>> round(summary["tree"]["test"], 2), round(summary["forest"]["test"], 2)
    (0.83, 0.86)
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    config = create_experiment_config(resolved, user_data)
    member_count = resolved.trees if config.ensemble_models else 0
    memory_checks.check_data_memory(config, member_count)

    run = CompareRun(LRUCache(), config)
    steps = run.fit_incrementally(resolved.trees)
    checked_steps = memory_checks.monitor_ensemble_memory(steps, run.ensembles.values(), resolved.trees)
    run_with_progress(checked_steps, progress)
    return run.create_result(resolved.trees)


@document_settings(Settings)
def decompose(
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    progress: bool = True,
    n_jobs: int | None = None,
    **settings: Unpack[SettingKeywords],
) -> Decomposition:
    """Refit the models to many training sets, and decompose their error into bias², variance and noise.

    Parameters
    ----------
    data, target, task, group : optional
        Your own data, in place of a built-in dataset. See `compare`.
    progress : bool, default=True
        Whether to show a progress bar on standard error during long work.
    n_jobs : int, optional
        The number of joblib workers that fit the training sets. By default all cores are used if that
        saves time. The results do not depend on it.
    **settings
        Any setting, by the name that it has in a link, such as `replicates`, the number of training sets.

    Returns
    -------
    Decomposition
        The terms of each model's error and the correlation of its members, with standard errors.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> summary = lab.decompose(dataset="sine", models="tree,bagging", trees=10, replicates=10).summary()
    >>> round(summary["tree"]["variance"], 2), round(summary["bagging"]["variance"], 2)
    (0.04, 0.02)
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    config = create_experiment_config(resolved, user_data)
    memory_checks.check_data_memory(config)

    run = DecompositionRun(LRUCache(), config, resolved.trees, has_map=False)
    memory_checks.check_replicate_memory(run.runs.values(), resolved.replicates, run.n_fitted_members)
    steps = fit_training_sets(run.runs.values(), resolved.replicates, run.n_fitted_members, n_jobs)
    run_with_progress(steps, progress)
    return run.create_result(resolved.replicates)


@document_settings(Settings)
def sweep(
    setting: str,
    values: Iterable[Any] | None = None,
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    progress: bool = True,
    n_jobs: int | None = None,
    **settings: Unpack[SettingKeywords],
) -> SweepResult:
    """Run `decompose` at each value of one setting, and measure the test and training errors.

    Parameters
    ----------
    setting : str
        The name of a numeric setting, or of a parameter of the estimator given as `learner`.
    values : iterable, optional
        The values to try. By default they are those that the page tries.
    data, target, task, group : optional
        Your own data, in place of a built-in dataset. See `compare`.
    progress : bool, default=True
        Whether to show a progress bar on standard error during long work.
    n_jobs : int, optional
        The number of joblib workers that fit the training sets. By default all cores are used if that
        saves time. The results do not depend on it.
    **settings
        Any setting, by the name that it has in a link, such as `dataset`, `models` or `replicates`.

    Returns
    -------
    SweepResult
        For each model and value, the terms of the error and the test and training errors.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> result = lab.sweep("max_depth", [1, 4, None], dataset="sine", models="tree", replicates=10)
    >>> [round(error, 2) for error in result.summary()["tree"]["test_error"]]
    [0.14, 0.05, 0.08]
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    setting = resolve_sweep_key(resolved, setting, user_data)
    if values is None:
        values = list_default_values(resolved, user_data, setting)
    value_list = _check_sweep_values(values)
    variants = create_variants(resolved, user_data, setting, value_list)
    for variant in variants:
        memory_checks.check_data_memory(variant.config)

    run = SweepRun(LRUCache(), setting, variants)
    memory_checks.check_replicate_memory(run.replicates, resolved.replicates, run.n_fitted_members)
    steps = fit_training_sets(run.replicates, resolved.replicates, run.n_fitted_members, n_jobs)
    run_with_progress(steps, progress)
    return run.create_result(resolved.replicates)


@document_settings(Settings)
def grow(
    *,
    cuts: str = "",
    sample: int = 0,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    **settings: Unpack[SettingKeywords],
) -> GrowResult:
    """Grow one decision tree on a few training rows, and score it after each split.

    Parameters
    ----------
    cuts : str, default=""
        The splits to make, separated by commas as in a link. "best,best" makes the best split twice, and
        "all" grows the tree fully.
    sample : int, default=0
        The number of training rows, up to 1,000. With 0, the tree uses 24 rows, unless the data is a
        drawing (every point) or is synthetic with an `n` other than the default (`n` rows).
    data, target, task, group : optional
        Your own data, in place of a built-in dataset. See `compare`.
    **settings
        Any setting, by the name that it has in a link, such as `dataset` or `min_leaf`.

    Returns
    -------
    GrowResult
        The tree, its rules, and its training and test scores after each split.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> lab.grow(dataset="circles", cuts="best").summary()["rules"]
    ['x2 ≤ -0.601']
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    config = GrowConfig.from_settings(resolved, user_data, sample, cuts)
    result = GrowResult(LRUCache(), config)
    run_with_progress(result.fit_incrementally(), show_bar=False)
    return result


@document_settings(Settings)
def importance(
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    progress: bool = True,
    **settings: Unpack[SettingKeywords],
) -> Importance:
    """Measure the permutation importance of each feature and, for trees, its impurity importance.

    Parameters
    ----------
    data, target, task, group : optional
        Your own data, in place of a built-in dataset. See `compare`.
    progress : bool, default=True
        Whether to show a progress bar on standard error during long work.
    **settings
        Any setting, by the name that it has in a link, such as `importance_of`, the model to inspect.

    Returns
    -------
    Importance
        The importances by feature, and the level that a feature of pure noise reaches.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> importances = lab.importance(dataset="friedman", trees=20).summary()["permutation"]
    >>> max(importances, key=importances.get)
    'x4'
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    config = create_experiment_config(resolved, user_data)
    model = select_importance_model(config, resolved.importance_of)
    member_count = resolved.trees if model.is_ensemble else 0
    memory_checks.check_data_memory(config, member_count)

    run = ImportanceRun(LRUCache(), config, model)
    steps = run.fit_incrementally(resolved.trees)
    checked_steps = memory_checks.monitor_ensemble_memory(steps, [run.ensemble], resolved.trees)
    run_with_progress(checked_steps, progress)
    return run.create_result(resolved.trees)


@document_settings(Settings)
def load(
    *,
    data: Data = None,
    target: str | None = None,
    task: Task = "auto",
    group: str | None = None,
    **settings: Unpack[SettingKeywords],
) -> Dataset:
    """Return the training and test rows that the other calls use with the same arguments.

    Parameters
    ----------
    data, target, task, group : optional
        Your own data, in place of a built-in dataset. See `compare`.
    **settings
        Any setting, by the name that it has in a link, such as `dataset`, `n` or `seed`.

    Returns
    -------
    Dataset
        Its `train` and `test` each have the read-only arrays `X`, in the features' own units, `inputs`,
        which is X as the models receive it, and `y`. For classification, `y` holds indices into `classes`.

    Examples
    --------
    >>> import ensemble_lab as lab
    >>> data = lab.load(dataset="iris")
    >>> data.train.X.shape, data.classes
    ((113, 4), ('setosa', 'versicolor', 'virginica'))
    """
    resolved, user_data = _resolve_arguments(data, target, task, group, settings)
    config = create_experiment_config(resolved, user_data)
    memory_checks.check_data_memory(config)
    return registry.load_dataset(config.data)


def to_table(
    data: Data,
    target: str | None,
    estimator: SklearnEstimatorAdapter | None = None,
    task: Task = "auto",
    group: str | None = None,
) -> Table | None:
    """Convert the `data` argument to a table. If `task` is "auto", the type of `estimator` decides it."""
    has_columns = not (data is None or isinstance(data, Table | Simulation | tuple | list))
    is_table_target = isinstance(data, Table) and target == data.target
    if target is not None and not has_columns and not is_table_target:
        raise InputError(f"target={target!r} names a column, so data must be a file or a DataFrame.")
    if isinstance(data, Simulation):
        raise InputError("A Simulation is for compare, decompose, importance and sweep. Use result.plot().")
    if data is None or isinstance(data, Table):
        if task != "auto" or group is not None:
            raise InputError("task and group apply only when data is a file, a DataFrame or (X, y).")
        return data

    # Imported here, because the reader imports pandas, which synthetic data does not need.
    from ensemble_lab import reading
    from ensemble_lab.reading.formats.arrays import read_arrays

    resolved_task: Any = estimator.task if estimator and task == "auto" else task
    if isinstance(data, tuple | list):
        if len(data) != 2:
            raise InputError(f"data must be a pair, (X, y), got a sequence of length {len(data):,}.")
        X, y = data
        return read_arrays(X, y, resolved_task, group)
    choices = reading.Choices(target=target, task=resolved_task, group=group)
    return reading.read_table(data, choices).table


def _resolve_arguments(
    data: Data, target: str | None, task: Task, group: str | None, settings: Mapping[str, Any]
) -> tuple[Settings, UserData]:
    """Validate the arguments that all calls share. Return the settings and the user's data, if any."""
    if data is not None:
        if settings.get("dataset", "table") != "table":
            raise InputError(f"Give either dataset={settings['dataset']!r} or your own data, not both.")
        settings = {**settings, "dataset": "table"}
    values, estimator = extract_estimator(settings)
    resolved = create_settings(values, estimator)
    if isinstance(data, Simulation):
        if target is not None or task != "auto" or group is not None:
            raise InputError("target, task and group describe a table, and do not apply to a Simulation.")
        return resolved, data
    return resolved, to_table(data, target, estimator, task, group)


def _check_sweep_values(values: Iterable[Any]) -> list[Any]:
    """Return `values` as a list. Raise InputError unless it is a non-empty iterable other than a string."""
    is_collection = isinstance(values, Iterable) and not isinstance(values, str)
    value_list = list(values) if is_collection else []
    if not value_list:
        raise InputError("values must be a list of one or more values, such as [1, 2, 4].")
    return value_list
