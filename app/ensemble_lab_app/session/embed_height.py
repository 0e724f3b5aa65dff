"""Render the pages that the browser lays out off screen, to measure the height that an iframe needs."""

import copy
from collections import deque

from markupsafe import Markup

from ensemble_lab_app.session.homework import HomeworkController
from ensemble_lab_app.session.loader import ViewLoader
from ensemble_lab_app.session.slots import render_lesson_slot, render_page_slots
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.views.common.view_model import RenderedView

Layout = dict[str, str]  # the HTML of one page, by slot name

_PLACEHOLDER_STUDENT = "student"


class EmbedLayouts:
    """The pages that an iframe opened at `state` can show. A lesson step has two: unanswered and answered."""

    def __init__(self, state: SessionState, loader: ViewLoader) -> None:
        self._loader = loader
        self._pending_states = deque(_list_states(state))
        self._completed_layouts: list[Layout] = []
        self._sent_layouts: list[Layout] = []
        self._last_view: RenderedView | None = None

    def load_views(self) -> None:
        """Compute the steps' views one at a time. The last state stays loaded, for `pop_unmeasured`."""
        while True:
            self._loader.load(self._pending_states[0].resolved)
            if self._loader.is_busy or len(self._pending_states) == 1:
                return
            self._completed_layouts += self._render_layouts(self._pending_states.popleft())

    def pop_unmeasured(self) -> list[Layout] | None:
        """Return all layouts once the last view has a first result, and again whenever they change."""
        loader = self._loader
        if len(self._pending_states) > 1 or loader.is_stale or not (loader.rendered_view or loader.error):
            return None
        if self._sent_layouts and loader.rendered_view is self._last_view:
            return None
        layouts = self._completed_layouts + self._render_layouts(self._pending_states[0])
        is_new = layouts != self._sent_layouts
        self._sent_layouts = layouts
        self._last_view = loader.rendered_view
        return layouts if is_new else None

    def _render_layouts(self, state: SessionState) -> list[Layout]:
        rendered_view = self._loader.rendered_view
        slots = render_page_slots(state, rendered_view)
        slots["view"] = self._loader.render_html(state.resolved.dataset.is_drawn)
        layout = {name: str(markup) for name, markup in slots.items()}
        distinct_panels = dict.fromkeys(_render_lesson_panels(state, rendered_view))
        return [layout | {"lesson": str(panel)} for panel in distinct_panels]


def _list_states(state: SessionState) -> list[SessionState]:
    """Return a state for each step of the open lesson, if there is one, followed by `state`."""
    lesson = state.lesson
    if lesson is None:
        return [state]
    state = copy.copy(state)
    if state.open_homework:
        state.update_settings(student=_PLACEHOLDER_STUDENT)
    step_states = []
    for step_number in range(1, len(lesson.steps) + 1):
        step_state = copy.copy(state)
        step_state.open_lesson(lesson.name, step_number)
        step_states.append(step_state)
    return [*step_states, state]


def _render_lesson_panels(state: SessionState, rendered_view: RenderedView | None) -> list[Markup]:
    if state.open_homework:
        homework = HomeworkController(state)
        message = homework.create_message(None)
        assert message is not None
        homework.restore_answers(message["prefix"], {})
        return [homework.render_panel(rendered_view)]
    unanswered_panel = render_lesson_slot(state, None, rendered_view)
    # Any choice shows the explanation, and any typed number shows its evaluation.
    answered_panel = render_lesson_slot(state, 1, rendered_view, typed_number="0")
    return [unanswered_panel, answered_panel]
