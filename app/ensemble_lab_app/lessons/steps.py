"""Parse and validate one step of a lesson from its TOML table."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.parameter_parsing import Values, get_dataset_defaults, parse_query
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.lessons.quantities import Goal, Measure, Quantity
from ensemble_lab_app.lessons.text import PlainTextRenderer, RenderedText
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.parameters import get_hideable_keys
from ensemble_lab_app.settings.query_strings import parse_link
from ensemble_lab_app.views import VIEWS  # noqa: F401  (a step's link may name any view)

KeyTypes = Mapping[str, tuple[type, ...]]  # the allowed value types of each key

_PROMPT_KEYS = ("predict", "question", "challenge", "write")
STEP_KEYS: KeyTypes = {
    **dict.fromkeys(
        ("title", "label", "text", "link", *_PROMPT_KEYS, "explanation", "measure", "from"), (str,)
    ),
    **dict.fromkeys(("choices", "goals", "free", "controls"), (list,)),
    "answer": (int,),
    "any_table": (bool,),
    "marks": (float, int),
    "tolerance": (float, int, str),
}
_TYPE_LABELS = {
    str: "text in quotes",
    list: "a list",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}
_REQUIRED_KEYS: dict[str, tuple[str, ...]] = {
    "choice": ("choices", "answer"),
    "number": ("measure", "tolerance"),
    "settings": ("goals", "free"),
}
_MAX_MARKS = 1_000
_ANSWER_KEYS = ("answer", "measure", "tolerance")
_IGNORED_LINK_KEYS = ("lesson", "step", "embed", "student")


@dataclass(frozen=True, kw_only=True)
class LessonStep:
    title: str
    text: RenderedText
    values: Values
    written_values: Values  # with shorthands unexpanded, as `Lesson.edition` and stored answers record them
    kind: str  # predict, question, challenge, write, or "" for a step without a prompt
    answer_type: str  # choice, number, settings, text, or "" for a step without a prompt
    prompt: RenderedText
    choices: tuple[RenderedText, ...]
    answer: int  # the correct choice, counted from 1
    measure: Measure | None
    marks: float
    explanation: RenderedText
    goals: tuple[Goal, ...]
    free: tuple[str, ...]  # the settings that a challenge lets the student change
    controls: tuple[str, ...] | None  # the controls to show, with the rest collapsed; None shows all
    label: str  # of its own button in the menu, if it has one
    any_table: bool  # whether the user's table may replace the step's dataset

    @property
    def quantities(self) -> list[Quantity]:
        return [criterion.quantity for criterion in (*self.goals, self.measure) if criterion]

    @property
    def is_measured(self) -> bool:
        """Whether an answer is graded against computed numbers. It holds with or without the answer key."""
        return self.answer_type == "number" or bool(self.goals)

    @property
    def pictures(self) -> list[str]:
        return [
            name
            for text in (self.text, self.prompt, *self.choices, self.explanation)
            for name in text.pictures
        ]

    def remove_answer(self) -> LessonStep:
        return replace(self, answer=0, measure=None, explanation=RenderedText()) if self.kind else self


def check_keys(toml_table: Any, key_types: KeyTypes, required: tuple[str, ...] = ()) -> None:
    """Raise InputError if `toml_table` has an unknown key or a wrong type, or lacks a `required` key."""
    if not isinstance(toml_table, dict):
        raise InputError("each step starts with a line [[step]].")
    for key, value in toml_table.items():
        if key not in key_types:
            close_matches = difflib.get_close_matches(key, key_types, n=1)
            advice = f" Did you mean {close_matches[0]}?" if close_matches else ""
            raise InputError(f"“{key}” is not one of {', '.join(key_types)}.{advice}")
        if type(value) not in key_types[key]:
            raise InputError(
                f"{key} must be {_TYPE_LABELS[key_types[key][0]]}, not {quote_text(str(value))}."
            )
    for key in required:
        if toml_table.get(key, "") in ("", []):
            raise InputError(f"{key} is missing.")


def remove_answer_key(step_table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a homework step's TOML table without what `LessonStep.remove_answer` removes."""
    is_question = any(key in step_table for key in _PROMPT_KEYS)
    secret_keys = (*_ANSWER_KEYS, "explanation") if is_question else _ANSWER_KEYS
    return {key: value for key, value in step_table.items() if key not in secret_keys}


def read_step(
    step_table: dict[str, Any], renderer: PlainTextRenderer, is_homework: bool, has_answer_key: bool = True
) -> LessonStep:
    """Return the step that `step_table` describes. Raise InputError if it is invalid."""
    check_keys(step_table, STEP_KEYS, ("title",))
    kind = _get_step_kind(step_table, is_homework)
    if not has_answer_key:
        _check_no_answer_key(step_table)
    answer_type = _get_answer_type(step_table, kind, has_answer_key)
    required_keys = _REQUIRED_KEYS.get(answer_type, ())
    if not has_answer_key:
        required_keys = tuple(key for key in required_keys if key not in _ANSWER_KEYS)
    check_keys(step_table, STEP_KEYS, required_keys)
    _check_values(step_table, has_answer_key)

    link_values, notices = parse_query(PageSettings, parse_link(step_table.get("link", "")))
    if notices:
        raise InputError("link: " + " ".join(notice.message for notice in notices))
    step_values = {key: value for key, value in link_values.items() if key not in _IGNORED_LINK_KEYS}
    written_values = get_dataset_defaults(link_values) | step_values
    free_keys = _get_strings(step_table, "free")
    return LessonStep(
        title=step_table["title"],
        text=renderer.render_paragraphs(step_table.get("text", "")),
        values=PageSettings.schema.expand_shorthands(written_values, PageSettings.schema.defaults),
        written_values=written_values,
        kind=kind,
        answer_type=answer_type,
        prompt=renderer.render_inline(step_table.get(kind, "")),
        choices=tuple(map(renderer.render_inline, _get_strings(step_table, "choices"))),
        answer=step_table.get("answer", 0),
        measure=_read_measure(step_table, as_error=link_values.get("error", False)),
        marks=step_table.get("marks", 1),
        explanation=renderer.render_paragraphs(step_table.get("explanation", "")),
        goals=tuple(map(Goal.parse, _get_strings(step_table, "goals"))),
        free=free_keys,
        controls=(*free_keys, *_get_strings(step_table, "controls")) if "controls" in step_table else None,
        label=step_table.get("label", ""),
        any_table=step_table.get("any_table", False),
    )


def _get_strings(step_table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    return tuple(map(str, step_table.get(key, ())))


def _read_measure(step_table: Mapping[str, Any], as_error: bool) -> Measure | None:
    if "measure" not in step_table:
        return None
    return Measure.parse(step_table["measure"], step_table["tolerance"], as_error)


def _check_no_answer_key(step_table: Mapping[str, Any]) -> None:
    public_table = remove_answer_key(step_table)
    for key in step_table:
        if key not in public_table:
            raise InputError(f"a student edition has no {key}. Edit the course, and write it again.")


def _check_values(step_table: Mapping[str, Any], has_answer_key: bool) -> None:
    """Raise InputError if `answer` or `marks` is out of range, or `free` or `controls` has an unknown key."""
    choice_count = len(step_table.get("choices", ()))
    answer = step_table.get("answer", 0)
    if has_answer_key and choice_count and not 1 <= answer <= choice_count:
        raise InputError(f"answer must be the number of a choice, from 1 to {choice_count}, not {answer}.")
    marks = step_table.get("marks", 1)
    if not 0 <= marks <= _MAX_MARKS:
        raise InputError(f"marks must be between 0 and {_MAX_MARKS:,}, not {marks}.")
    for key in _get_strings(step_table, "free"):
        if key not in PageSettings.schema:
            raise InputError(f"free: there is no setting “{key}”.")
    for key in _get_strings(step_table, "controls"):
        if key not in get_hideable_keys():
            raise InputError(f"controls: there is no control “{key}”.")


def _get_answer_type(step_table: Mapping[str, Any], kind: str, has_answer_key: bool) -> str:
    """Return `LessonStep.answer_type`. Without an answer key, a question with no choices takes a number."""
    is_open_question = kind == "question" and "choices" not in step_table
    if "measure" in step_table and not is_open_question:
        raise InputError("measure belongs to a question with no choices.")
    if is_open_question and ("measure" in step_table or not has_answer_key):
        return "number"
    return {"": "", "challenge": "settings", "write": "text"}.get(kind, "choice")


def _get_step_kind(step_table: Mapping[str, Any], is_homework: bool) -> str:
    prompt_keys = [key for key in _PROMPT_KEYS if key in step_table]
    if len(prompt_keys) > 1:
        raise InputError(f"a step has one of {', '.join(_PROMPT_KEYS)}, not several.")
    if is_homework and prompt_keys == ["predict"]:
        raise InputError("a homework's answers can be changed, so nothing is predicted. Use question.")
    if not is_homework and prompt_keys == ["write"]:
        raise InputError("only a homework collects written answers. Put homework = true at the top.")
    return prompt_keys[0] if prompt_keys else ""
