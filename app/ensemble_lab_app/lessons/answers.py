"""The stored formats of a student's answers: one record in the browser, and the file to submit."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab_app.settings.students import MAX_ID_LENGTH, normalize_id

FILE_FORMAT = "ensemble-lab answers"
RECORD_FORMAT = "ensemble-lab answer"
FORMAT_VERSION = 2
MAX_ANSWER_LENGTH = 10_000
MAX_ANSWER_COUNT = 1_000
MAX_FILE_BYTES = 4 * 2**20
FILE_TOO_LARGE = f"it is too large to be an answers file (the limit is {MAX_FILE_BYTES // 2**20} MB)."

_MAX_RESULTS_VERSION = 999_999
_PARSE_ERRORS = (KeyError, TypeError, ValueError, AttributeError, OverflowError, OSError, RecursionError)


@dataclass(frozen=True)
class AnswerContext:
    """The question as it was when answered. This is untrusted input, used in notes and never for marks.

    The defaults describe an answer in format version 1, which recorded none of this.
    """

    question: str | None = None
    link: str | None = None  # the step's settings that differ from the defaults
    table: str | None = None  # a hash of the course table's content, or "" for any other dataset
    goals: str | None = None
    results_version: int = 1
    edition: str | None = None  # only for an answer from a version 1 file: that file's `edition`

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> AnswerContext:
        results_version = fields["results_version"]
        if type(results_version) is not int or not 1 <= results_version <= _MAX_RESULTS_VERSION:
            raise ValueError(
                f"results_version must be an integer from 1 to {_MAX_RESULTS_VERSION}, "
                f"got {results_version!r}."
            )
        texts = {key: _parse_text(value) for key, value in fields.items() if key != "results_version"}
        return cls(**texts, results_version=results_version)


@dataclass(frozen=True)
class Answer:
    value: str  # the typed text, the choice's text, or a challenge's winning settings
    context: AnswerContext = field(default_factory=AnswerContext)

    @property
    def is_blank(self) -> bool:
        return not self.value.strip()

    def to_dict(self) -> dict[str, Any]:
        return {"value": self.value, "context": self.context.to_dict()}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Answer:
        return cls(_parse_text(fields["value"]), AnswerContext.from_dict(fields["context"]))

    def to_record(self) -> str:
        """Serialize for the browser's localStorage. answers.js replaces `value` as the student types."""
        return json.dumps({"format": RECORD_FORMAT, "version": FORMAT_VERSION} | self.to_dict())

    @classmethod
    def from_record(cls, record: str) -> Answer:
        """Parse a localStorage value. Format version 1 stored the answer's text alone."""
        try:
            fields = json.loads(record)
            if fields["format"] == RECORD_FORMAT:
                return cls.from_dict(fields)
        except _PARSE_ERRORS:
            pass
        return cls(_parse_text(record))


@dataclass(frozen=True)
class AnswersFile:
    """The file that a student downloads and submits. It holds no score."""

    homework: str
    edition: str  # `Lesson.edition` at download, which tells two courses' homeworks of one name apart
    student: str
    saved: datetime
    answers: Mapping[str, Answer]  # by the title that the question had when it was answered

    @property
    def file_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", f"{self.homework}-{self.student}") + ".json"

    def to_json(self) -> str:
        fields = {
            "format": FILE_FORMAT,
            "version": FORMAT_VERSION,
            "homework": self.homework,
            "edition": self.edition,
            "student": self.student,
            "saved": self.saved.isoformat(timespec="seconds"),
            "answers": {title: answer.to_dict() for title, answer in self.answers.items()},
        }
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, content: bytes) -> AnswersFile:
        """Parse format version 1 or 2, omitting blank answers. An InputError's text follows a file name."""
        fields = _parse_envelope(content)
        try:
            homework, edition, student = (
                _parse_text(fields[key]) for key in ("homework", "edition", "student")
            )
            saved = datetime.fromisoformat(fields["saved"]).astimezone()
            answers = _parse_answers(fields["answers"], fields["version"], edition)
        except InputError:
            raise
        except _PARSE_ERRORS:
            raise InputError("it is damaged: a field is missing or has the wrong type.") from None
        student = normalize_id(student)
        if not 0 < len(student) <= MAX_ID_LENGTH:
            raise InputError("it is damaged: it has no student ID.")
        return cls(homework, edition, student, saved, answers)


def _parse_envelope(content: bytes) -> dict[str, Any]:
    """Return the top-level JSON object, after validating its `format` and `version`."""
    try:
        fields = json.loads(content)
    except ValueError, RecursionError:
        if FILE_FORMAT.encode() in content or not content:
            raise InputError("it is damaged.") from None
        fields = None
    if not isinstance(fields, dict) or "format" not in fields:
        raise InputError("it is not an answers file.")
    if fields["format"] != FILE_FORMAT:
        actual_format = quote_text(str(fields["format"]))
        raise InputError(f"it is not an answers file: its format is {actual_format}, not “{FILE_FORMAT}”.")
    version = fields.get("version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"its format version is {quote_text(str(version))}, and this lab reads up to {FORMAT_VERSION}."
        )
    return fields


def _parse_answers(entries: Mapping[str, Any], version: int, edition: str) -> dict[str, Answer]:
    if len(entries) > MAX_ANSWER_COUNT:
        raise InputError(f"it holds {len(entries):,} answers, and the limit is {MAX_ANSWER_COUNT:,}.")
    answers = {}
    for title, entry in entries.items():
        if version == 1:
            answer = Answer(_parse_text(entry), AnswerContext(edition=edition))
        else:
            answer = Answer.from_dict(entry)
        if not answer.is_blank:
            answers[_parse_text(title)] = answer
    return answers


def _parse_text(value: Any) -> str:
    """Truncate `value` and replace lone surrogates, which UTF-8 cannot encode. A non-string raises."""
    return str.encode(value[:MAX_ANSWER_LENGTH], errors="replace").decode()
