"""The declaration of a setting: its type, allowed values, control and applicability.

A dataset, learner, ensemble method or view lists its declarations in `settings`, by key. Links, Python calls,
controls, sweeps and the reference tables are all derived from them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol

from ensemble_lab.exceptions import InputError
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.registry import Registry

MAX_SEED = 2**32 - 1
_MAX_TEXT_LENGTH = 4000
_TRUE_TEXTS = ("1", "true", "yes", "on")
_FALSE_TEXTS = ("0", "false", "no", "off")


class Section(StrEnum):
    """A section of the sidebar. Its value is its heading."""

    DATA = "Data"
    MODELS = "Models"
    MORE = "Models, tree size and more"  # collapsed by default


class Effect(Enum):
    """What a setting changes."""

    RESULT = auto()  # the computed numbers: a lesson's question fixes it unless it is free
    SELECTION = auto()  # which part of a result is inspected, or in which unit
    DISPLAY = auto()  # what a view draws, but none of its numbers
    PAGE = auto()  # the page around the view, so the view is not recomputed


class Page(Protocol):
    """What a declaration's callbacks can read about the open page."""

    @property
    def settings(self) -> Any:
        """The current values, as attributes."""

    @property
    def info(self) -> Any:
        """The `DatasetInfo` of the current data."""

    @property
    def dataset(self) -> Any:
        """The selected `DatasetDefinition`."""

    @property
    def learner(self) -> Any:
        """The selected `Learner`."""

    @property
    def models(self) -> Sequence[Any]:
        """The ensemble methods that the view shows."""

    @property
    def view(self) -> Any:
        """The open `View`."""

    @property
    def uses_learner(self) -> bool:
        """Whether anything in the view is fitted with the selected learner."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Setting:
    """The fields that every type of setting has.

    Attributes
    ----------
    default : object
        The value when the key is not given.
    label, help : str
        The control's label and caption, which are also the setting's documentation.
    section : Section, optional
        Where the sidebar shows the control. Without one, a card can list the key in its `controls`.
    position : int
        The control's order in its section, lowest first.
    is_primary : bool
        Whether the control stays visible on a phone and on a projector.
    has_control : bool
        False if only links and gestures change the setting, so that `hide=` does not accept its key.
    control : str
        The kind of control: a key of `CONTROL_BUILDERS` in the app's `ui/controls.py`.
    effect : Effect
        What the setting changes.
    applies : callable, optional
        A further condition for showing the control. A setting never applies unless a definition that
        declares it is selected.
    resets_with_dataset : bool
        Whether selecting another dataset restores the default.
    is_pinnable : bool
        Whether a pinned curve can fix its value.
    sweep_values : tuple or callable, optional
        The default values of a sweep, or a function of the experiment's config that returns them.
        Without them, the setting cannot be swept.
    get_label, get_help, get_section : callable, optional
        These replace `label`, `help` and `section` on the page, where they depend on its state.
    get_options : callable, optional
        The names that a menu offers on the page, if not all of its options.
    """

    default: Any
    label: str
    help: str
    section: Section | None = None
    position: int = 50
    is_primary: bool = False
    has_control: bool = True
    control: str = ""
    effect: Effect = Effect.RESULT
    applies: Callable[[Page], bool] | None = None
    resets_with_dataset: bool = False
    is_pinnable: bool = True
    sweep_values: Sequence[Any] | Callable[[Any], Sequence[Any]] | None = None
    get_label: Callable[[Page], str] | None = None
    get_help: Callable[[Page], str] | None = None
    get_section: Callable[[Page], Section] | None = None
    get_options: Callable[[Page], list[str]] | None = None

    def parse(self, key: str, value: Any) -> Any:
        """Convert a Python value or its text to the setting's type, or raise InputError."""
        raise NotImplementedError

    def is_valid(self, value: Any) -> bool:
        """Return whether Python calls accept a value that `parse` could have returned."""
        raise NotImplementedError

    def describe_values(self) -> str:
        """Describe the valid values, to complete the sentence "key must be ..."."""
        raise NotImplementedError

    def clip_for_page(self, value: Any) -> Any:
        """Return the nearest value that the page and links accept."""
        return value

    def create_error(self, key: str, value: Any) -> InputError:
        return InputError(f"{key} must be {self.describe_values()}, not {quote_text(str(value))}.")


type Declarations = Mapping[str, Setting]


@dataclass(frozen=True, kw_only=True, eq=False)
class Number(Setting):
    """A real number, with a slider.

    Attributes
    ----------
    bounds : tuple
        The inclusive range that Python calls accept. The upper bound may be None.
    page_bounds : tuple, optional
        A narrower range for the page and links.
    step : float
        The slider's step, if it has no `stops`.
    stops : tuple
        The values of an unevenly spaced slider.
    none_text : str
        The text for None in links. If it is empty, None is invalid.
    get_maximum : callable, optional
        The slider's upper end, where that depends on the data or on other settings.
    """

    value_type: ClassVar[type] = float
    type_name: ClassVar[str] = "number"

    bounds: tuple[float, float | None]
    page_bounds: tuple[float, float] | None = None
    step: float = 0.01
    stops: Sequence[float | None] = ()
    none_text: str = ""
    get_maximum: Callable[[Page], float] | None = None
    control: str = "slider"

    def get_page_bounds(self) -> tuple[float, float | None]:
        return self.page_bounds or self.bounds

    def parse(self, key: str, value: Any) -> Any:
        if self.none_text and _normalize_text(value) in ("none", self.none_text):
            return None
        number = _convert_to_float(value)
        if not self._accepts_number(number, value):
            expected = f"{self.type_name} or {self.none_text}" if self.none_text else self.type_name
            raise InputError(f"{key} must be a {expected}, not {quote_text(str(value))}.")
        return self.value_type(number)

    def _accepts_number(self, number: float, original: Any) -> bool:
        return math.isfinite(number)

    def is_valid(self, value: Any) -> bool:
        if value is None:
            return bool(self.none_text)
        low, high = self.bounds
        return bool(value >= low and (high is None or value <= high))

    def describe_values(self) -> str:
        low, high = self.bounds
        if high is None:
            return f"at least {low:,}"
        return f"between {low:,} and {high:,.12g}"

    def clip_for_page(self, value: Any) -> Any:
        if value is None:
            return None
        low, high = self.get_page_bounds()
        if high is not None:
            value = min(value, high)
        return self.value_type(max(value, low))


@dataclass(frozen=True, kw_only=True, eq=False)
class Integer(Number):
    """A whole number. With `rejects_floats`, 1.0 is an error, for keys where it could mean 100%."""

    value_type = int
    type_name = "whole number"

    step: float = 1
    rejects_floats: bool = False

    def _accepts_number(self, number: float, original: Any) -> bool:
        is_written_as_float = not isinstance(original, Integral) and "." in str(original)
        return number.is_integer() and not (self.rejects_floats and is_written_as_float)


@dataclass(frozen=True, kw_only=True, eq=False)
class Boolean(Setting):
    """True or false, with a checkbox."""

    default: bool = False
    control: str = "switch"

    def parse(self, key: str, value: Any) -> bool:
        text = _normalize_text(value)
        if text not in (*_TRUE_TEXTS, *_FALSE_TEXTS):
            raise self.create_error(key, value)
        return text in _TRUE_TEXTS

    def is_valid(self, value: Any) -> bool:
        return isinstance(value, bool)

    def describe_values(self) -> str:
        return "1 or 0"


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice(Setting):
    """One of several names, with a menu.

    Attributes
    ----------
    options : mapping or Registry
        The label of each name, or a registry of the definitions to choose from.
    get_fallback : callable, optional
        Selects one of the names from `get_options` when the current value is not among them.
    """

    options: Mapping[str, str] | Registry[Any]
    get_fallback: Callable[[Page, list[str]], str] | None = None
    control: str = "menu"

    def get_option_label(self, name: str) -> str:
        option = self.options[name]
        return option if isinstance(option, str) else str(option.label)

    def parse(self, key: str, value: Any) -> str:
        name = _normalize_text(value)
        if name not in self.options:
            raise self.create_error(key, value)
        return name

    def is_valid(self, value: Any) -> bool:
        return value in self.options

    def describe_values(self) -> str:
        return "one of " + ", ".join(self.options)


@dataclass(frozen=True, kw_only=True, eq=False)
class MultipleChoice(Choice):
    """One or more names, separated by commas. They are stored in the order of `options`."""

    def parse(self, key: str, value: Any) -> str:
        if isinstance(value, list | tuple):
            text = ",".join(map(str, value))
        else:
            text = _normalize_text(_require_text(key, value))
        names = set(text.replace(",", " ").split())
        if not names or not names <= self.options.keys():
            raise self.create_error(key, text)
        return self.join_names(names)

    def join_names(self, names: set[str]) -> str:
        return ",".join(name for name in self.options if name in names)

    def is_valid(self, value: Any) -> bool:
        return all(name in self.options for name in value.split(","))

    def describe_values(self) -> str:
        return "some of " + ", ".join(self.options)


@dataclass(frozen=True, kw_only=True, eq=False)
class Shorthand(Boolean):
    """A flag that adds its own key to the `MultipleChoice` setting `target`. It is never stored."""

    target: str
    is_pinnable: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Text(Setting):
    """Free text. If `check_syntax` raises InputError, the page ignores the value and shows a notice."""

    default: str = ""
    check_syntax: Callable[[str], object] | None = None
    is_pinnable: bool = False

    def parse(self, key: str, value: Any) -> str:
        return _require_text(key, value)

    def is_valid(self, value: Any) -> bool:
        return isinstance(value, str)

    def describe_values(self) -> str:
        return "text"


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureName(Text):
    """The name of a feature of the current data, with a menu. If it is empty, the lab selects one."""

    control: str = "features"
    resets_with_dataset: bool = True


def _normalize_text(value: Any) -> str:
    return str(value).strip().lower()


def _require_text(key: str, value: Any) -> str:
    if not isinstance(value, str) or len(value) > _MAX_TEXT_LENGTH:
        raise InputError(f"{key} must be text of at most {_MAX_TEXT_LENGTH:,} characters.")
    return value


def _convert_to_float(value: Any) -> float:
    """Return NaN if `value` is neither a number nor the text of one."""
    if isinstance(value, bool) or not isinstance(value, str | Real):
        return math.nan
    try:
        return float(value)
    except ValueError, OverflowError:
        return math.nan
