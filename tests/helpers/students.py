"""A student's session, with a `storage` dict that holds answers as static/js/answers.js does."""

import base64
import html
import json
import re

from helpers.sessions import Client


class Student(Client):
    def __init__(self, link, catalog=None, storage=None):
        self.storage = {} if storage is None else storage
        self._recall_prefix = None
        super().__init__(link, catalog=catalog)

    def send(self, message):
        super().send(message)
        if answers := message["answers"]:
            self.storage.update(answers["keep"])
            if answers["recall"]:
                self._recall_prefix = answers["prefix"]

    def send_action(self, action, **fields):
        """Send the action, and then the stored answers if the reply requested them."""
        super().send_action(action, **fields)
        if prefix := self._recall_prefix:
            self._recall_prefix = None
            records = {key: record for key, record in self.storage.items() if key.startswith(prefix)}
            super().send_action("recall", key=prefix, answers=records)
        return self

    def send_reply(self, value):
        """Answer the current question, and store the record as the browser does."""
        attributes = re.search(
            r'data-do="reply" data-key="([^"]*)" data-record="([^"]*)"', self.slots["lesson"]
        )
        key, record = map(html.unescape, attributes.groups())
        self.storage[key] = json.dumps(json.loads(record) | {"value": value})
        return self.send_action("reply", key=key, value=value)

    def download_file(self):
        return self.send_action("handin").downloads[-1]["text"].encode()

    def download_values(self):
        """Return the answers file's values, by question title."""
        answers = json.loads(self.download_file())["answers"]
        return {title: answer["value"] for title, answer in answers.items()}

    def load_file(self, content):
        encoded = base64.b64encode(content).decode()
        return self.send_action("loadanswers", name="answers.json", size=len(content), content=encoded)
