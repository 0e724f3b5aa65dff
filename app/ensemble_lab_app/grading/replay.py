"""Recompute lesson steps on a student's data, outside a page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import joblib
from tqdm import tqdm

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.cache import LRUCache
from ensemble_lab_app.lessons.catalog import Lesson, LessonCatalog
from ensemble_lab_app.lessons.dry_run import compute_view_model
from ensemble_lab_app.lessons.evaluation import Evaluation, describe_changed_setting, evaluate_challenge
from ensemble_lab_app.lessons.quantities import Numbers
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views.common.view_model import ViewModel

_CACHE_BYTES = 300e6


class StepReplayer:
    """Compute the steps of `lesson` for one student. Steps on the same data share cached trees."""

    def __init__(self, catalog: LessonCatalog, lesson: Lesson, student: str = "") -> None:
        self._catalog = catalog
        self._lesson = lesson
        self._student = student
        self._cache = LRUCache(_CACHE_BYTES)

    def create_state(self, step_number: int, changes: Mapping[str, str] | None = None) -> SessionState:
        step_query = {"lesson": self._lesson.name, "step": str(step_number), "student": self._student}
        return SessionState({**(changes or {}), **step_query}, catalog=self._catalog)

    def compute_numbers(self, state: SessionState) -> Numbers:
        return self.compute_view_model(state).numbers

    def compute_view_model(self, state: SessionState) -> ViewModel:
        self._cache.evict_excess()
        return compute_view_model(state.resolved, self._cache)

    def evaluate_challenge(self, state: SessionState) -> Evaluation:
        """Evaluate the challenge of `state`. If a fixed setting was changed, fail without computing."""
        assert state.step is not None
        if message := describe_changed_setting(state.step, state.resolved):
            return Evaluation(False, message)
        try:
            return evaluate_challenge(state.step, state.resolved, self.compute_numbers(state))
        except InputError as error:
            return Evaluation(False, str(error))


def map_in_parallel[Item, Value](
    function: Callable[[LessonCatalog, Item], Value], catalog: LessonCatalog, items: Sequence[Item], unit: str
) -> list[Value]:
    """Return `function(catalog, item)` for each item, using all cores. `unit` labels the progress bar."""
    jobs = (joblib.delayed(_call_with_tables)(function, catalog, item) for item in items)
    results = joblib.Parallel(n_jobs=-1, return_as="generator")(jobs)
    return list(tqdm(results, total=len(items), unit=unit))


def _call_with_tables[Value](
    function: Callable[[LessonCatalog, Any], Value], catalog: LessonCatalog, item: Any
) -> Value:
    catalog.register_tables()
    return function(catalog, item)
