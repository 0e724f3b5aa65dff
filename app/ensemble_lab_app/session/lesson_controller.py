"""A student's progress through lessons: their answers, and what a presentation remote does next."""

from markupsafe import Markup

from ensemble_lab_app.lessons.question_sheet import render_question_sheet
from ensemble_lab_app.session import actions
from ensemble_lab_app.session.downloads import DownloadManager
from ensemble_lab_app.session.homework import HomeworkController
from ensemble_lab_app.session.player import AnimationPlayer
from ensemble_lab_app.session.slots import render_lesson_slot
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import split_names
from ensemble_lab_app.views.common.playback import Playback
from ensemble_lab_app.views.common.view_model import RenderedView

_MAX_TYPED_LENGTH = 40
_SKIPPED = 0  # the choice recorded for a question that was passed over


class LessonController:
    """Handles the actions of lessons and homework, and renders the lesson panel."""

    def __init__(self, state: SessionState, player: AnimationPlayer, downloads: DownloadManager) -> None:
        self._state = state
        self._player = player
        self._downloads = downloads
        self.homework = HomeworkController(state)
        # Both are keyed by lesson name and step number.
        self._choices: dict[tuple[str, int], int] = {}
        self._typed_numbers: dict[tuple[str, int], str] = {}
        self._turn_direction = 0  # of the last slide change: 1, -1, or 0 before the first

    @property
    def is_prediction_pending(self) -> bool:
        """Whether the step asks for a prediction that has not been made, so that its charts are hidden."""
        step = self._state.step
        return step is not None and step.kind == "predict" and self._step_key not in self._choices

    @property
    def _step_key(self) -> tuple[str, int]:
        return self._state.requested_settings.lesson, self._state.requested_settings.step

    def handle_action(self, action: actions.Action, rendered_view: RenderedView | None) -> None:
        """Apply `action` if it concerns a lesson or a homework, and otherwise do nothing."""
        match action:
            case actions.Answer(choice):
                self._choices.setdefault(self._step_key, choice)
            case actions.Guess(text):
                self._typed_numbers[self._step_key] = text[:_MAX_TYPED_LENGTH]
            case actions.Reply(storage_key, answer):
                self.homework.set_answer(storage_key, answer)
            case actions.Recall(prefix, answers):
                self.homework.restore_answers(prefix, answers)
            case actions.HandIn():
                answers_file = self.homework.create_file()
                self._downloads.queue_file(answers_file.file_name, answers_file.to_json())
            case actions.LoadAnswers():
                self.homework.load_file(action)
            case actions.Sheet():
                lessons = (lesson for lesson in self._state.catalog.lessons if not lesson.is_homework)
                self._downloads.queue_file("ensemble-lab-questions.html", render_question_sheet(lessons))
            case actions.Turn(direction):
                self._turn_slide(direction, rendered_view)

    def find_unfinished_playback(self, rendered_view: RenderedView | None) -> Playback | None:
        """Return the animation that a remote must step through before it leaves a step with no question."""
        step = self._state.step
        if step is None or step.kind or rendered_view is None or "play" not in (step.controls or ()):
            return None
        for playback in rendered_view.playbacks.values():
            if playback.list_remaining_stops(getattr(self._state.settings, playback.key)):
                return playback
        return None

    def skip_empty_slide(self, rendered_view: RenderedView) -> bool:
        """Move on if the presented cards do not exist for this data. Return whether the slide changed."""
        settings = self._state.settings
        is_slide = self._turn_direction != 0 and settings.present and not settings.lesson
        is_empty = is_slide and set(split_names(settings.cards)).isdisjoint(rendered_view.groups)
        if is_empty:
            self._state.turn_slide(self._turn_direction)
        return is_empty

    def render_panel(self, final_view: RenderedView | None) -> Markup:
        if self.homework.is_open:
            return self.homework.render_panel(final_view)
        typed_number = self._typed_numbers.get(self._step_key, "")
        return render_lesson_slot(
            self._state, self._choices.get(self._step_key), final_view, typed_number=typed_number
        )

    def _turn_slide(self, direction: int, rendered_view: RenderedView | None) -> None:
        """Going forward first reveals an open question's answer, then steps through any animation."""
        step = self._state.step
        playback = self.find_unfinished_playback(rendered_view)
        if direction == 1 and step and step.choices and self._step_key not in self._choices:
            self._choices[self._step_key] = _SKIPPED
        elif direction == 1 and playback:
            self._player.step(playback)
        else:
            self._turn_direction = direction
            self._state.turn_slide(direction)
