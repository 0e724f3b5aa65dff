"""Messages that suggest a value for a field of `Choices`. Each interface formats the suggestion itself."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ensemble_lab.exceptions import InputError

# Takes a field of Choices and its alternative values (none: any column). Returns an imperative clause.
type OptionFormatter = Callable[[str, Sequence[str]], str]

LIST_OPTIONS = ("use", "leave_out")
KEYWORD_OPTIONS = ("target", "task", "group")  # the Python calls take these directly


@dataclass(frozen=True)
class Suggestion:
    """Alternative `values` for the field `key` of Choices."""

    purpose: str  # the start of a sentence, such as "To keep it"
    key: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Message:
    """A note or an error, with suggestions that are not yet formatted."""

    text: str
    suggestions: tuple[Suggestion, ...] = ()


class ChoiceError(InputError):
    """An error that other `Choices` can resolve."""

    def __init__(self, text: str, *suggestions: Suggestion) -> None:
        super().__init__(text)
        self.suggestions = suggestions


def format_message(message: Message | str, format_option: OptionFormatter) -> str:
    """Return the message's text, followed by one sentence per suggestion."""
    if isinstance(message, str):
        return message
    sentences = [message.text]
    for suggestion in message.suggestions:
        clause = format_option(suggestion.key, suggestion.values)
        sentences.append(f"{suggestion.purpose}, {clause}.")
    return " ".join(sentences)


def format_literals(key: str, values: Sequence[str]) -> list[str]:
    """Return each alternative as a literal that is valid in both Python and TOML."""
    return [
        json.dumps([value] if key in LIST_OPTIONS else value, ensure_ascii=False)
        for value in values or ["COLUMN"]
    ]


def format_python_option(key: str, values: Sequence[str]) -> str:
    """Return the clause that tells a Python caller how to set the field `key` of Choices."""
    arguments = [f"{key}={literal}" for literal in format_literals(key, values)]
    if key in KEYWORD_OPTIONS:
        return f"pass {' or '.join(arguments)}"
    calls = [f"Choices({argument})" for argument in arguments]
    return f"pass {' or '.join(calls)} to read_table"
