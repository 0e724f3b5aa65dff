"""Detect misspelled quantities while a lesson is read, by computing the step's view on minimal data."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_lab.datasets.table import Table
from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import Values
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab.utils.setting import (
    Boolean,
    Choice,
    Integer,
    MultipleChoice,
    Setting,
)
from ensemble_lab_app.lessons.quantities import Measure, Numbers
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.validation import ResolvedSettings, resolve_settings
from ensemble_lab_app.views import VIEWS
from ensemble_lab_app.views.common.view_model import TaskContext, ViewModel, ViewRequest

_ROW_COUNT = 80
_MINIMAL_SIZES = {"n": _ROW_COUNT, "trees": 2, "replicates": 5}
_MAX_PROPORTION_TOLERANCE = 0.1


def compute_view_model(resolved: ResolvedSettings, cache: LRUCache, table: Table | None = None) -> ViewModel:
    """Run the view's computation to completion, and return its final view model."""
    view = VIEWS[resolved.view.name]
    steps = view.compute_steps(TaskContext(cache, table), ViewRequest.from_settings(resolved.settings))
    (last_step,) = deque(steps, maxlen=1)
    assert last_step.build_view_model is not None
    return last_step.build_view_model()


def find_unknown_quantities(step: LessonStep) -> list[str]:
    """Return a message for each quantity that the view lacks, or else for a tolerance in the wrong unit."""
    numbers = _compute_numbers(step.values | _MINIMAL_SIZES) if step.quantities else None
    if numbers is None:
        return []
    for overrides in _list_probe_overrides(step.free):
        if any(quantity.find_error(numbers) for quantity in step.quantities):
            probe_numbers = _compute_numbers(step.values | overrides) or {}
            numbers = {**probe_numbers, **numbers}
    messages = [quantity.find_error(numbers) for quantity in step.quantities]
    if any(messages):
        return [message for message in messages if message]
    return _find_tolerance_errors(step.measure, numbers) if step.measure else []


def _find_tolerance_errors(measure: Measure, numbers: Numbers) -> list[str]:
    is_proportion = measure.quantity.is_proportion(numbers)
    tolerance = measure.tolerance
    if measure.is_percent and not is_proportion:
        return [f"{measure.quantity.text} is not a proportion, so give its tolerance in its own units."]
    if is_proportion and not measure.is_percent and tolerance >= _MAX_PROPORTION_TOLERANCE:
        return [f'the tolerance is {100 * tolerance:g} points. Did you mean "{tolerance:g}%"?']
    return []


def _compute_numbers(values: Values) -> Numbers | None:
    """Return the view's numbers, or None if the student supplies the data or the rows are too few."""
    settings = PageSettings(**values)
    resolved = resolve_settings(settings, VIEWS[settings.view], None).resolved
    if resolved.settings.dataset != settings.dataset or resolved.dataset.is_drawn:
        return None
    try:
        table = _subsample_table(resolved.dataset.table) if resolved.dataset.table else None
        return compute_view_model(resolved, LRUCache(), table).numbers
    except InputError:
        return None


def _subsample_table(table: Table) -> Table:
    """Return up to `_ROW_COUNT` rows, evenly spaced in the order of the target."""
    ranks = np.unique(np.linspace(0, len(table.y) - 1, _ROW_COUNT).astype(int))
    row_indices = np.argsort(table.y)[ranks]
    return replace(table, X=table.X[row_indices], y=table.y[row_indices], groups=None)


def _list_probe_overrides(free_keys: tuple[str, ...]) -> list[Values]:
    """Return overrides of the step's settings under which the view may report more numbers.

    A goal may name a number that appears only after a free setting changes, or only at the step's full size.
    """
    overrides: list[Values] = []
    for key in free_keys:
        if key not in _MINIMAL_SIZES:
            values = _list_probe_values(PageSettings.schema[key])
            overrides += [_MINIMAL_SIZES | {key: value} for value in values]
    full_size = {"replicates": _MINIMAL_SIZES["replicates"]}
    return [*overrides, full_size]


def _list_probe_values(setting: Setting) -> list[Any]:
    """Return the values of `setting` that are likeliest to make a view report more numbers."""
    if isinstance(setting, MultipleChoice):
        return [",".join(setting.options)]
    if isinstance(setting, Choice):
        return list(setting.options)
    if isinstance(setting, Integer):
        return [setting.get_page_bounds()[1] or setting.default]
    return [True] if isinstance(setting, Boolean) else []
