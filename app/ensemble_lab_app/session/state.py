"""The settings of one client: parsed from a link, changed by controls, and formatted as a link."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ensemble_lab.datasets.registry import DATASETS, TABLE
from ensemble_lab.datasets.table import Table
from ensemble_lab.estimators.sklearn_adapter import SklearnEstimatorAdapter
from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import (
    Notice,
    Values,
    format_query,
    format_setting,
    get_dataset_defaults,
    parse_query,
)
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.lessons.catalog import LessonCatalog, read_catalog
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.parameters import get_feature_keys
from ensemble_lab_app.settings.presets import get_preset_changes
from ensemble_lab_app.settings.query_strings import format_link
from ensemble_lab_app.settings.students import MAX_ID_LENGTH, apply_student_seed, normalize_id
from ensemble_lab_app.settings.validation import get_dataset_changes, has_same_noise_scale, resolve_settings
from ensemble_lab_app.views import VIEWS

_MAX_NOTICES = 8
_KEYS_KEPT_BETWEEN_STEPS = ("embed", "present", "hide", "points", "student")
_USER_WORK_LABELS = {"points": "your drawn points", "cuts": "your tree", "pins": "your pinned curves"}


class SessionState:
    """The settings, table, lesson and notices of one session.

    Attributes
    ----------
    requested_settings : PageSettings
        The settings as the link stores them.
    resolved : ResolvedSettings
        The settings as the page uses them, after corrections for the current view and dataset.
    initial_settings : PageSettings
        The settings that Reset returns to.
    lesson : Lesson or None
        The open lesson or homework.
    """

    def __init__(
        self,
        query: Mapping[str, str],
        table: Table | None = None,
        catalog: LessonCatalog | None = None,
        estimator: SklearnEstimatorAdapter | None = None,
    ) -> None:
        self.estimator = estimator  # like a table, it comes from Python and never from a link
        self.table = table
        self.catalog = catalog or read_catalog().to_student_copy()
        self._dismissed_notices: tuple[Notice, ...] = ()
        self._user_dataset = ""  # the name of the dataset for the lesson steps that have `any_table`
        self._cards_before_present: dict[str, str] = {}  # by view
        self._settings_before_reset: PageSettings | None = None
        # A link to a lesson or step that is missing. It stays in the address bar until a setting changes,
        # so that a reload opens it once it is published.
        self.unresolved_link = ""
        self.open_query(query)

    @classmethod
    def create_strict(
        cls,
        query: Mapping[str, str],
        table: Table | None = None,
        catalog: LessonCatalog | None = None,
        estimator: SklearnEstimatorAdapter | None = None,
    ) -> SessionState:
        """Create a state, but raise InputError for anything that would show a notice on the page."""
        if table and query.get("dataset", TABLE.name) != TABLE.name:
            raise InputError(
                f"Give either dataset or data, not both: got dataset={query['dataset']!r} "
                f"and data={table.name!r}."
            )
        if table:
            query = {**query, "dataset": TABLE.name}
        state = cls(query, table, catalog, estimator)
        if state.notices:
            raise InputError(state.notices[0].message)
        return state

    @property
    def settings(self) -> PageSettings:
        """The settings as the page uses them, which can differ from `requested_settings`."""
        return self.resolved.settings

    @property
    def step(self) -> LessonStep | None:
        return self.lesson.steps[self.requested_settings.step - 1] if self.lesson else None

    @property
    def open_homework(self) -> str:
        """The name of the open lesson if it is a homework, otherwise an empty string."""
        return self.lesson.name if self.lesson and self.lesson.is_homework else ""

    @property
    def notices(self) -> list[Notice]:
        persistent = [notice for notice in self._persistent_notices if notice not in self._dismissed_notices]
        return [*self._transient_notices, *persistent][:_MAX_NOTICES]

    def show_notice(self, notice: Notice) -> None:
        """Show `notice` until the settings next change."""
        self._transient_notices = [notice]

    def dismiss_notices(self) -> None:
        self._transient_notices = []
        self._dismissed_notices = self._persistent_notices
        self._settings_before_reset = None

    def open_query(self, query: Mapping[str, str]) -> None:
        """Replace all settings with those of `query`, and make them the initial settings.

        A setting that `query` omits takes its value from the lesson step, or else its default.
        """
        values, notices = parse_query(PageSettings, query)
        lesson_name = values.get("lesson", "")
        requested_step = values.get("step", 1)
        lesson = self.catalog.find_lesson(lesson_name)
        if lesson_name in self.catalog.unavailable_names:
            message = f"The lesson {quote_text(lesson_name)} is not available now."
            notices.append(Notice(message, "Reload this page later."))
        elif lesson_name and lesson is None:
            notices.append(Notice(f"There is no lesson {quote_text(lesson_name)}."))
        if lesson and requested_step > len(lesson.steps):
            notices.append(Notice(f"This lesson has only {len(lesson.steps)} steps."))

        self.lesson = lesson
        step_number = min(requested_step, len(lesson.steps)) if lesson else 1
        step_values = lesson.steps[step_number - 1].values if lesson else {}
        self._base_settings = PageSettings(**step_values)  # a link holds only its differences from these
        if values.get("dataset") != self._base_settings.dataset:
            values = get_dataset_defaults(values) | values
        values |= {"lesson": lesson.name if lesson else "", "step": step_number}
        self._dismissed_notices = ()
        corrections = self._set_settings(self._base_settings.replace(**values))
        self._transient_notices = [*notices, *corrections.values()]
        self.initial_settings = self.requested_settings
        if lesson_name and (lesson is None or step_number < requested_step):
            self.unresolved_link = urlencode(query, safe=",:")

    def close_withdrawn_tables(self) -> None:
        """Reopen the current link if it needs a course table that the server no longer publishes."""
        previous_catalog = self.catalog
        self.catalog = previous_catalog.drop_withdrawn_tables()
        if self.catalog is previous_catalog:
            return
        is_lesson_withdrawn = self.requested_settings.lesson in self.catalog.unavailable_names
        dataset_names = {self.requested_settings.dataset, self.initial_settings.dataset}
        is_dataset_withdrawn = not dataset_names <= DATASETS.keys()
        if is_lesson_withdrawn or is_dataset_withdrawn:
            self._user_dataset = ""
            self.open_query(format_query(self.requested_settings.to_dict(), self._base_settings.to_dict()))

    def apply_query(self, query: Mapping[str, str]) -> None:
        """Change the settings in `query`, whose values are parsed and validated like those of a link."""
        changes, notices = parse_query(PageSettings, query)
        if "lesson" in changes:
            # A button can name both the lesson and the step, as in "textbook/3".
            lesson_name, _, step_text = changes.pop("lesson").partition("/")
            step_number = int(step_text) if step_text.isdecimal() else changes.pop("step", 1)
            self.open_lesson(lesson_name, step_number)
        elif "step" in changes:
            self.open_lesson(self.requested_settings.lesson, changes.pop("step"))
        previous_student = self.requested_settings.student
        if changes:
            self.update_settings(**changes)
        if self.open_homework and previous_student not in ("", self.requested_settings.student):
            self._discard_student_work()
            self.open_lesson(self.open_homework, step=1)
        elif "student" in changes and self.lesson:
            self.reset()
        self._transient_notices = notices or self._transient_notices

    def apply_control(self, key: str, text: str) -> None:
        """Set `key` to the value in `text`. Outside a lesson, also apply a new dataset's or view's preset."""
        previous = self.requested_settings
        self.apply_query({key: text})
        if self.lesson:
            return
        preset_changes = get_preset_changes(previous, self.requested_settings, VIEWS)
        if preset_changes:
            self._set_settings(self.requested_settings.replace(**preset_changes))

    def turn_slide(self, direction: int) -> None:
        """Go to the next slide (`direction=1`) or the previous one (`direction=-1`).

        A slide is a lesson step or, outside a lesson, one card group of the view.
        """
        lesson = self.lesson
        step_number = self.requested_settings.step + direction
        if lesson is None:
            slides = list(self.resolved.view.slides or self.resolved.view.groups)
            index = slides.index(self.settings.cards) + direction if self.settings.cards in slides else 0
            index = min(max(index, 0), len(slides) - 1)
            self.update_settings(cards=slides[index])
        elif 1 <= step_number <= len(lesson.steps):
            self.open_lesson(lesson.name, step_number)
        elif adjacent_lesson := self.catalog.get_adjacent_lesson(lesson, direction):
            step_number = 1 if direction > 0 else len(adjacent_lesson.steps)
            self.open_lesson(adjacent_lesson.name, step_number)

    def update_settings(self, **changes: Any) -> None:
        """Apply `changes`, and the changes of other settings that they imply."""
        current = self.requested_settings
        changed_keys = {key for key, value in changes.items() if value != getattr(current, key)}
        implied = Values()
        if "dataset" in changed_keys:
            implied |= get_dataset_changes(changes["dataset"])
            if not has_same_noise_scale(current.dataset, changes["dataset"]):
                implied["noise"] = get_dataset_defaults(changes).get("noise", PageSettings().noise)
        if "view" in changed_keys:
            implied["cards"] = self._get_initial_cards(changes["view"])
        elif "present" in changed_keys and not self.lesson:
            # While presenting, `cards` holds the current slide.
            if changes["present"]:
                self._cards_before_present = {current.view: current.cards}
            else:
                initial_cards = self._get_initial_cards(current.view)
                implied["cards"] = self._cards_before_present.get(current.view, initial_cards)
        if "sweep" in changed_keys:
            implied["sweep_values"] = ""
        for key, other_key in (("map_x", "map_y"), ("map_y", "map_x")):
            if changes.get(key) and changes[key] == getattr(current, other_key):
                implied[other_key] = getattr(current, key)  # swap the axes
        corrections = self._set_settings(current.replace(**implied | changes))
        # Any other correction is evident from its control, but the limits on `trees` and `learner` are not.
        announced_keys = {*changes, "trees", "learner"}
        self._transient_notices = [notice for key, notice in corrections.items() if key in announced_keys]

    def _get_initial_cards(self, view: str) -> str:
        """Return the cards that the opening link chose for `view`. A link to a slide chooses none."""
        initial = self.initial_settings
        is_slide = initial.present and not (initial.lesson or initial.embed)
        return initial.cards if view == initial.view and not is_slide else ""

    def reset(self) -> None:
        """Return to `initial_settings`. Outside a lesson, the view and the user's drawing stay open."""
        current = self.requested_settings
        initial = self.initial_settings
        kept = {
            "points": initial.points or current.points,
            "present": current.present,
            "student": current.student,
        }
        if not current.present:
            kept["cards"] = self._get_initial_cards(initial.view)
        if DATASETS[current.dataset].is_drawn and current.points and not (self.lesson or initial.points):
            kept |= get_dataset_changes(current.dataset)
        self._set_settings(initial.replace(**kept))
        self.apply_control("view", initial.view if self.lesson else current.view)

    def reset_with_undo(self) -> None:
        """Call `reset`. If that discards the user's work, a notice offers `undo_reset`."""
        previous = self.requested_settings
        self.reset()
        discarded_labels = [
            label
            for key, label in _USER_WORK_LABELS.items()
            if getattr(previous, key) not in ("", getattr(self.requested_settings, key))
        ]
        if discarded_labels:
            self.show_notice(Notice(f"Reset removed {' and '.join(discarded_labels)}."))
            self._settings_before_reset = previous

    @property
    def can_undo_reset(self) -> bool:
        """True after `reset_with_undo` has discarded work, until the settings next change."""
        return self._settings_before_reset is not None

    def undo_reset(self) -> None:
        if self._settings_before_reset is not None:
            self._set_settings(self._settings_before_reset)
            self._transient_notices = []

    def _discard_student_work(self) -> None:
        """Restore the step's settings and drawing, since the last student's may be an answer."""
        self.initial_settings = self.initial_settings.replace(points=self._base_settings.points)
        self.update_settings(points=self._base_settings.points)
        self.reset()

    def open_lesson(self, lesson: str, step: int = 1) -> None:
        """Open a lesson step, keeping the display mode and drawing. An empty `lesson` closes the open one.

        Leaving a homework signs its student out.
        """
        destination = self.catalog.find_lesson(lesson)
        if self.open_homework and self.requested_settings.student and destination is not self.lesson:
            self.update_settings(student="")
            self._discard_student_work()
        current = self.requested_settings
        linked_points = self.initial_settings.points
        if lesson:
            kept = {key: format_setting(key, getattr(current, key)) for key in _KEYS_KEPT_BETWEEN_STEPS}
            kept["dataset"] = self._select_user_dataset(lesson, step)
            query = {key: text for key, text in kept.items() if text}
            self.open_query(query | {"lesson": lesson, "step": str(step)})
        elif self.lesson:
            self.lesson = None
            self._base_settings = PageSettings()
            self.update_settings(lesson="", step=1, cards="")
            self.initial_settings = self.requested_settings
        # Exclude the user's drawing from `initial_settings`, or Reset would restore an older version of it.
        self.initial_settings = self.initial_settings.replace(
            points=linked_points or self._base_settings.points
        )

    @property
    def shows_user_table(self) -> bool:
        """Whether the dataset is an uploaded or course table, and no lesson step prescribes the dataset."""
        dataset = self.resolved.dataset
        is_table = dataset.is_uploaded or dataset.table is not None
        return is_table and (not self.step or self.step.any_table)

    def _select_user_dataset(self, lesson_name: str, step_number: int) -> str:
        """Return the name of the user's table if the destination step has `any_table`, and otherwise "".

        The name is remembered across the steps that prescribe their dataset.
        """
        if not self.step or self.step.any_table:
            self._user_dataset = self.settings.dataset if self.shows_user_table else ""
        lesson = self.catalog.find_lesson(lesson_name)
        if lesson is None or not 1 <= step_number <= len(lesson.steps):
            return ""
        return self._user_dataset if lesson.steps[step_number - 1].any_table else ""

    def use_table(self, table: Table, is_new_file: bool = True) -> None:
        """Make `table` the dataset, and close a lesson whose step does not accept it.

        All settings are kept if the link was waiting for its table, or if the displayed file was only read
        with other choices (`is_new_file=False`).
        """
        was_selected = DATASETS[self.requested_settings.dataset].is_uploaded
        was_awaited = was_selected and self.table is None
        self.table = table
        if not was_awaited and not (self.step and self.step.any_table):
            self.open_lesson("")
        keeps_settings = was_awaited or (was_selected and not is_new_file)
        changes = {} if keeps_settings else get_dataset_changes(TABLE.name)
        self.update_settings(**changes)
        if is_new_file or not DATASETS[self.initial_settings.dataset].is_uploaded:
            self.initial_settings = self.requested_settings.replace(points=self.initial_settings.points)

    def restore_table(self, table: Table) -> None:
        """Restore the table from before a page reload. It is displayed only if the link selects it."""
        self.table = table
        self.update_settings()

    def format_link(self, **changes: Any) -> str:
        """Return the query string for the settings with `changes`, without an upload's column names."""
        private_keys = get_feature_keys() if DATASETS[self.requested_settings.dataset].is_uploaded else ()
        settings = self.requested_settings.replace(**changes) if changes else self.requested_settings
        return format_link(settings, self._base_settings, private_keys)

    def create_history_state(self, **changes: Any) -> dict[str, str]:
        """Return the fields of the `Open` action that restores these settings after Back or a reload."""
        if self.unresolved_link:
            return {"link": self.unresolved_link, "origin": self.unresolved_link}
        settings = self.requested_settings.replace(**changes) if changes else self.requested_settings
        return {
            "link": format_link(settings, self._base_settings),
            "origin": format_link(self.initial_settings, self._base_settings),
        }

    def _set_settings(self, requested: PageSettings) -> dict[str, Notice]:
        """Resolve and store `requested`. Return a notice for each corrected setting, by key."""
        # A lesson's text describes its learner and quotes results on its data, so neither a custom estimator
        # nor a student's seed applies to it. A homework does use the student's seed.
        estimator = None if self.lesson else self.estimator
        uses_student_seed = self.lesson is None or self.lesson.is_homework
        student = normalize_id(requested.student)[:MAX_ID_LENGTH].strip()
        effective = requested.replace(estimator=estimator, student=student if uses_student_seed else "")
        resolution = resolve_settings(apply_student_seed(effective), VIEWS[requested.view], self.table)

        self.requested_settings = resolution.requested_settings
        if requested.student:  # the seed that derives from a student ID is displayed, but never linked
            self.requested_settings = self.requested_settings.replace(seed=requested.seed, student=student)
        self.resolved = resolution.resolved
        self._persistent_notices = resolution.persistent_notices
        self._dismissed_notices = tuple(
            notice for notice in self._dismissed_notices if notice in self._persistent_notices
        )
        self._settings_before_reset = None
        self.unresolved_link = ""
        return resolution.corrections
