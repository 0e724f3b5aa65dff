"""The actions that a client can send, and their parser.

The browser sends an action as the JSON object {"do": <class name in lower case>, <field>: <value>, ...}, so
the names of the classes and of their fields are the wire protocol.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, get_args

from ensemble_lab_app.views.common.view_model import Gesture


@dataclass(frozen=True)
class Open:
    """The user loaded the page, or pressed the browser's Back or Forward button.

    `link` is the query string to open, and `origin` is the query string that Reset returns to. `trees` is
    the output of `SavedTrees.serialize` that the history entry holds.
    """

    link: str
    origin: str
    trees: str = ""


@dataclass(frozen=True)
class Hello:
    """A browser connected or reconnected, and needs a complete message.

    `address` is the page's URL without its query string, or empty if the lab is only a part of the page.
    """

    address: str = ""


@dataclass(frozen=True)
class Bye:
    """The user closed or left the page, so the session's jobs can be cancelled."""


@dataclass(frozen=True)
class Ping:
    """The browser is checking that the connection is alive."""


@dataclass(frozen=True)
class Set:
    """The user changed the setting `key` to `value`, which is formatted as in a link."""

    key: str
    value: str


@dataclass(frozen=True)
class Reseed:
    """The user asked for the next random seed. `key` is "seed" or "tree_seed"."""

    key: str


@dataclass(frozen=True)
class Reset:
    """The user pressed Reset, to return to the initial settings."""


@dataclass(frozen=True)
class UndoReset:
    """The user pressed Undo Reset, to restore the drawing, tree or pins that Reset discarded."""


@dataclass(frozen=True)
class Dismiss:
    """The user dismissed the notices."""


@dataclass(frozen=True)
class Dialog:
    """The user opened the dialog named `value`, or closed the open dialog if `value` is empty."""

    value: str


@dataclass(frozen=True)
class Play:
    """The user pressed Play or Pause for the animation of the setting `key`.

    `still` is 1 if the user's system requests reduced motion, and otherwise 0.
    """

    key: str
    still: int = 0


@dataclass(frozen=True)
class Step:
    """The user pressed Step, to move the animation of the setting `key` to its next value."""

    key: str


@dataclass(frozen=True)
class Advance:
    """The browser's playback timer fired, so the running animation moves to its next value."""


@dataclass(frozen=True)
class Peek:
    """The user pointed at a gallery tile. `value` is the 1-based number of the member to enlarge, or 0."""

    value: int


@dataclass(frozen=True)
class Stop:
    """The user pressed Cancel, to stop the running downloads or, if there are none, the view's job."""


@dataclass(frozen=True)
class Resume:
    """The user pressed Resume, to restart the job that `Stop` cancelled."""


@dataclass(frozen=True)
class Draw:
    """The user edited the drawing.

    `key` is a pointer event ("press", "drag", "release") or a button ("undo", "clear", "copy"). `x` and `y`
    are the pointer's position, as fractions of the map's width and height.
    """

    key: str
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True)
class Answer:
    """The user answered a lesson's multiple-choice question. `value` is the 1-based choice, or 0 to skip."""

    value: int


@dataclass(frozen=True)
class Guess:
    """The user answered a lesson's numeric question. `value` is the text as typed."""

    value: str


@dataclass(frozen=True)
class Reply:
    """The student answered a homework question. `key` is the answer's storage key and `value` its text."""

    key: str
    value: str


@dataclass(frozen=True)
class Recall:
    """The browser is returning one student's stored answers to a homework.

    `key` is the common prefix of their storage keys, and `answers` maps each storage key to its record.
    """

    key: str
    answers: dict[str, Any]


@dataclass(frozen=True)
class HandIn:
    """The student pressed Download, to get the answers file that they submit."""


@dataclass(frozen=True)
class LoadAnswers:
    """The student uploaded an answers file that they downloaded earlier.

    `name` is the file name and `size` its length in bytes. `content` is base64, and is empty if the file is
    too large or unreadable.
    """

    name: str
    size: int = 0
    content: str = ""


@dataclass(frozen=True)
class Sheet:
    """The user asked to download the printable sheet of the lessons' questions and answers."""


@dataclass(frozen=True)
class Turn:
    """The user pressed a key of a presentation remote. `value` is 1 for forward and -1 for back."""

    value: int


@dataclass(frozen=True)
class Upload:
    """The user dropped or selected a table file, or the browser resent it after a reload.

    `name` is the file name, `size` its length in bytes, and `content` its base64 encoding. `problem` is
    "folder", "several" or "unreadable" if the browser could not send the file. `choices` holds the fields
    of `reading.Choices`, and is empty unless the file is resent.
    """

    name: str
    size: int = 0
    content: str = ""
    problem: str = ""
    choices: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Choose:
    """The user selected `value` for the field `key` of `reading.Choices`, in the table dialog."""

    key: str
    value: str


@dataclass(frozen=True)
class Column:
    """The user toggled the table's column `key`. `value` is 1 to use it as a feature and 0 to exclude it."""

    key: str
    value: int


@dataclass(frozen=True)
class Find:
    """The user searched the table's preview for the columns whose names contain `value`."""

    value: str


@dataclass(frozen=True)
class Tick:
    """The user toggled a checkbox under "Embed in a course page".

    `key` is a control's key or "card:<name>". `value` is 1 to include it in the iframe and 0 to hide it.
    """

    key: str
    value: int


@dataclass(frozen=True)
class Fit:
    """The browser measured the embedded page. `value` is the height that its iframe needs, in pixels."""

    value: int


@dataclass(frozen=True)
class Download:
    """The user pressed a download button.

    `key` is the export type: "data", "chart", "svg", "png", "group-svg", "group-png" or "page". `value`
    names the sample, chart or card group to export, and becomes part of the file name.
    """

    key: str
    value: str


Action = (
    Open | Hello | Bye | Ping | Set | Reseed | Reset | Dismiss | Dialog | Play | Step | Advance | Peek | Stop
    | Resume | Gesture | Draw | Answer | Turn | Upload | Choose | Column | Find | Tick | Fit | Download
    | UndoReset | Guess | Reply | Recall | HandIn | LoadAnswers | Sheet
)  # fmt: skip
_ACTION_CLASSES = {action_class.__name__.lower(): action_class for action_class in get_args(Action)}


def parse_action(message: Mapping[str, Any]) -> Action:
    """Create the action that `message["do"]` names, converting each value to its field's declared type."""
    action_class = _ACTION_CLASSES[message["do"]]
    arguments = {}
    for action_field in fields(action_class):
        value = message.get(action_field.name)
        if value is not None:
            arguments[action_field.name] = action_field.type(value)  # type: ignore[operator]
    action: Action = action_class(**arguments)
    return action
