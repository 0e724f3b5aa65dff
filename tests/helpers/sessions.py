"""A test client: a session on the inline executor, and a copy of the state that a browser would hold."""

import base64
import html
import itertools
import json
import re
from urllib.parse import parse_qsl

from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.session.session import Session
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings.query_strings import parse_link


class Client:
    """Implements the session's `Transport`, and accumulates the slots, charts and downloads it receives.

    If `wait` is True, each action runs all the jobs that it submits before it returns.
    """

    def __init__(self, link="", executor=None, catalog=None, wait=True):
        self.executor = executor or InlineExecutor()
        self.wait = wait
        self.state = SessionState(parse_link(link), catalog=catalog)
        self.session = Session(self.state, self, self.executor)
        self.slots = {}
        self.charts = {}
        self.messages = []
        self.downloads = []
        self._action_ids = itertools.count()
        self.send_action("hello", address="http://localhost/app")

    def send(self, message):
        # Raises unless every field except the binary "data" is JSON-serializable.
        json.dumps({key: value for key, value in message.items() if key != "data"})
        self.messages.append(message)
        self.slots |= message["slots"]
        self.downloads += message["downloads"]
        for name, parts in message["charts"].items():
            self.charts.setdefault(name, {}).update(parts)

    def schedule_callback(self, callback, delay=0):
        callback()

    def send_action(self, action, **fields):
        self.session.handle_message({"do": action, "id": next(self._action_ids), **fields})
        if self.wait:
            self.executor.run()
        return self

    def set_settings(self, **settings):
        for key, value in settings.items():
            self.send_action("set", key=key, value=value)
        return self

    def upload(self, content, name="plants.csv", **fields):
        encoded = base64.b64encode(content).decode()
        return self.send_action("upload", name=name, size=len(content), content=encoded, **fields)

    def get_slot_text(self, slot):
        """Return the slot's text, without tags and with whitespace collapsed."""
        text = html.unescape(re.sub(r"<[^>]*>", " ", self.slots[slot]))
        return " ".join(text.split())

    @property
    def last_message(self):
        return self.messages[-1]

    @property
    def link(self):
        """The last message's query string, as a dict."""
        return dict(parse_qsl(self.last_message["link"], keep_blank_values=True))

    @property
    def cards(self):
        """The names of the displayed cards."""
        return re.findall(r'id="card-([^"]+)"', self.slots["view"])
