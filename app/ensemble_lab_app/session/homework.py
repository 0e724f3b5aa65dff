"""One student's answers to the open homework. Their browser stores them; this is the session's copy."""

import base64
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import Notice, format_setting
from ensemble_lab.utils.formatting import format_count, format_list, quote_text
from ensemble_lab.utils.setting import Effect
from ensemble_lab_app.assets import render_template
from ensemble_lab_app.lessons import answer_changes
from ensemble_lab_app.lessons.answers import (
    FILE_TOO_LARGE,
    MAX_ANSWER_LENGTH,
    MAX_FILE_BYTES,
    Answer,
    AnswersFile,
)
from ensemble_lab_app.lessons.catalog import Lesson
from ensemble_lab_app.lessons.evaluation import Evaluation, evaluate_challenge, evaluate_number
from ensemble_lab_app.lessons.steps import LessonStep
from ensemble_lab_app.session.actions import LoadAnswers
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.parameters import PageSettings
from ensemble_lab_app.settings.query_strings import format_link, parse_link
from ensemble_lab_app.settings.students import MAX_ID_LENGTH, casefold_id
from ensemble_lab_app.views.common.view_model import RenderedView

_NO_ANSWER = Answer("")


class HomeworkController:
    """Synchronizes the answers with the browser's storage, and renders the homework panel."""

    def __init__(self, state: SessionState) -> None:
        self._state = state
        # Part of the answer field's id. A field that has been typed in ignores a new default value, so it is
        # replaced when its answer arrives from a file or from another tab.
        self._revision = 0
        self._reset_answers(prefix="")

    def _reset_answers(self, prefix: str) -> None:
        self._prefix = prefix  # a storage key is this prefix and a question's title
        self._answers: dict[str, Answer] = {}  # by title
        self._unsent_records: dict[str, str] = {}  # by storage key
        self._changes_cache: dict[int, tuple[Answer, list[str]]] = {}  # by step number
        self._is_recall_requested = False
        self._is_restored = False

    @property
    def is_open(self) -> bool:
        return bool(self._state.open_homework)

    @property
    def needs_id(self) -> bool:
        """Whether a homework is open and the student has not entered an ID."""
        return self.is_open and not self._state.requested_settings.student

    def request_recall(self) -> None:
        """Make the next message ask the browser for its stored answers."""
        self._is_recall_requested = False

    def set_answer(self, storage_key: str, value: str) -> None:
        """Set the current step's answer. A `storage_key` of another student or step is ignored."""
        self._sync_student()
        step = self._state.step
        if step and storage_key == self._prefix + step.title:
            context = answer_changes.create_context(step)
            self._answers[step.title] = Answer(value[:MAX_ANSWER_LENGTH], context)

    def restore_answers(self, prefix: str, records: Mapping[str, Any]) -> None:
        """Load every record stored under `prefix`, whether or not its question still exists."""
        self._sync_student()
        if self._prefix and prefix == self._prefix:
            for storage_key, record in records.items():
                title = storage_key.removeprefix(prefix)
                answer = Answer.from_record(str(record))
                if answer != self._answers.get(title):
                    self._answers[title] = answer
                    self._revision += 1
            self._is_restored = True

    def create_file(self) -> AnswersFile:
        lesson = self._get_restored_lesson()
        answers = {title: answer for title, answer in self._answers.items() if not answer.is_blank}
        return AnswersFile(
            lesson.name, lesson.edition, self._state.requested_settings.student, datetime.now(UTC), answers
        )

    def load_file(self, upload: LoadAnswers) -> None:
        """Add a downloaded file's answers. An answer that the browser already has is never overwritten."""
        lesson = self._get_restored_lesson()
        try:
            answers_file = self._parse_upload(lesson, upload)
        except InputError as error:
            raise InputError(f"{quote_text(upload.name)} was not loaded: {error}") from None
        loaded_count = 0
        conflicting_titles = []
        for title, answer in answers_file.answers.items():
            existing = self._answers.get(title, _NO_ANSWER)
            if existing.is_blank:
                self._store_answer(title, answer)
                loaded_count += 1
                self._revision += 1
            elif existing.value != answer.value:
                conflicting_titles.append(title)
        summary = f"Loaded {format_count(loaded_count, 'new answer')} from {quote_text(upload.name)}."
        if conflicting_titles:
            summary += (
                f" This browser has a different answer to {format_list(conflicting_titles)}, which was kept."
            )
        self._state.show_notice(Notice(summary))

    def create_message(self, final_view: RenderedView | None) -> dict[str, Any] | None:
        """Return the records for the browser to store, and whether it should send back all that it has."""
        self._sync_student()
        step = self._state.step
        if step is None or not self._prefix:
            return None
        if step.goals and self._evaluate_answer(step, final_view, "").is_passed:
            answer = Answer(self._encode_settings(step), answer_changes.create_context(step))
            if answer != self._answers.get(step.title):
                self._store_answer(step.title, answer)
        message = {
            "prefix": self._prefix,
            "recall": not self._is_recall_requested,
            "keep": self._unsent_records,
        }
        self._is_recall_requested = True
        self._unsent_records = {}
        return message

    def render_panel(self, final_view: RenderedView | None) -> Markup:
        state = self._state
        lesson = state.lesson
        step = state.step
        assert lesson is not None and step is not None
        matched = answer_changes.match_answers(lesson, self._answers)
        answers = {number: answer for number, answer in matched.by_step.items() if not answer.is_blank}
        changes = {number: self._get_changes(lesson, number, answer) for number, answer in answers.items()}
        answer = matched.by_step.get(state.requested_settings.step, _NO_ANSWER)
        return render_template(
            "homework.html",
            lesson=lesson,
            step=step,
            step_number=state.requested_settings.step,
            student=state.requested_settings.student,
            new_tab_link=state.format_link(embed=False),
            is_restored=self._is_restored,
            storage_key=self._prefix + step.title,
            blank_record=Answer("", answer_changes.create_context(step)).to_record(),
            value=answer.value,
            revision=self._revision,
            is_unverified=step.is_measured and answer.context.link is None,
            evaluation=self._evaluate_answer(step, final_view, answer.value),
            answers=answers,
            changes={number: sentences for number, sentences in changes.items() if sentences},
            unmatched=matched.unmatched,
            limits={"id": MAX_ID_LENGTH, "answer": MAX_ANSWER_LENGTH, "file": MAX_FILE_BYTES},
        )

    def _sync_student(self) -> None:
        """Discard the session's copy when the student or the homework has changed."""
        settings = self._state.requested_settings
        prefix = ""
        if self.is_open and settings.student:
            prefix = f"ensemble-lab answers {json.dumps([settings.lesson, casefold_id(settings.student)])} "
        if prefix != self._prefix:
            self._reset_answers(prefix)

    def _get_restored_lesson(self) -> Lesson:
        self._sync_student()
        if self._state.lesson is None or not self._is_restored:
            raise InputError("Your answers are not here yet. Try again in a moment.")
        return self._state.lesson

    def _parse_upload(self, lesson: Lesson, upload: LoadAnswers) -> AnswersFile:
        content = base64.b64decode(upload.content)
        if max(upload.size, len(content)) > MAX_FILE_BYTES:
            raise InputError(FILE_TOO_LARGE)
        answers_file = AnswersFile.from_json(content)
        answer_changes.check_homework(lesson, answers_file)
        if casefold_id(answers_file.student) != casefold_id(self._state.requested_settings.student):
            raise InputError(f"it was saved under another student ID, {quote_text(answers_file.student)}.")
        return answers_file

    def _store_answer(self, title: str, answer: Answer) -> None:
        self._answers[title] = answer
        self._unsent_records[self._prefix + title] = answer.to_record()

    def _get_changes(self, lesson: Lesson, step_number: int, answer: Answer) -> list[str]:
        """Return sentences that describe how the step has changed since `answer` was given.

        The result is cached, because every message renders the panel and the comparison may load a dataset.
        """
        cached_answer, changes = self._changes_cache.get(step_number, (None, []))
        if cached_answer != answer:
            step = lesson.steps[step_number - 1]
            student = self._state.requested_settings.student
            changes = answer_changes.list_changes(lesson, step, answer, student)
            self._changes_cache[step_number] = answer, changes
        return changes

    def _encode_settings(self, step: LessonStep) -> str:
        """Return a challenge's answer: the settings that grading adds to the step's link to replay it."""
        settings = self._state.requested_settings
        page_keys = PageSettings.schema.get_keys(Effect.PAGE)
        step_settings = PageSettings(**step.values)
        changed_query = parse_link(format_link(settings, step_settings, page_keys))
        free_query = {
            key: format_setting(key, value) for key, value in settings.to_dict().items() if key in step.free
        }
        return urlencode(changed_query | free_query, safe=",")

    def _evaluate_answer(self, step: LessonStep, final_view: RenderedView | None, value: str) -> Evaluation:
        resolved = self._state.resolved
        numbers = final_view.numbers if final_view else None
        if step.answer_type == "number":
            return evaluate_number(step, resolved, numbers, value)
        return evaluate_challenge(step, resolved, numbers) if step.goals else Evaluation(False, "")
