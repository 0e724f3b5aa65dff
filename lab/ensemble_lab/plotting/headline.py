"""The sentence above a set of charts, as plain text with emphasized fragments."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import Formatter
from typing import NamedTuple


class Fragment(NamedTuple):
    text: str
    is_emphasized: bool = False


@dataclass(frozen=True)
class Headline:
    """A sequence of text fragments. `str(headline)` is the text without emphasis."""

    fragments: tuple[Fragment, ...] = ()

    def __str__(self) -> str:
        return "".join(fragment.text for fragment in self.fragments)


def format_headline(template: str, *values: object) -> Headline:
    """Substitute `values` for the `{}` fields of `template`, in which `**` delimits emphasis.

    A value is never parsed, so it may be user input. A `Headline` value keeps its own emphasis.
    """
    remaining_values = iter(values)
    fragments: list[Fragment] = []
    for index, section in enumerate(template.split("**")):
        if index % 2 == 1:
            text = ""
            for literal, field_name, _, _ in Formatter().parse(section):
                text += literal if field_name is None else f"{literal}{next(remaining_values)}"
            fragments.append(Fragment(text, is_emphasized=True))
            continue
        for literal, field_name, _, _ in Formatter().parse(section):
            fragments.append(Fragment(literal))
            if field_name is not None:
                fragments.extend(_get_fragments(next(remaining_values)))
    return Headline(tuple(fragments))


def join_headlines(sentences: Iterable[Headline | str]) -> Headline:
    """Concatenate `sentences`, separated by spaces."""
    fragments: list[Fragment] = []
    for sentence in sentences:
        if fragments:
            fragments.append(Fragment(" "))
        fragments.extend(_get_fragments(sentence))
    return Headline(tuple(fragments))


def _get_fragments(value: object) -> tuple[Fragment, ...]:
    return value.fragments if isinstance(value, Headline) else (Fragment(str(value)),)
