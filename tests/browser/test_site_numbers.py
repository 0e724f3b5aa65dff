"""The site's worker matches native Python, despite another scikit-learn version and 32-bit indices."""

import base64
import io
import json
import re

import numpy as np
import openpyxl

from ensemble_lab.datasets.drawing import Point, encode_points
from ensemble_lab.datasets.registry import DATASETS
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.estimators.registry import LEARNERS
from ensemble_lab_app.views import VIEWS
from helpers.sample_tables import make_noise_csv, make_plants_csv
from helpers.sessions import Client

SMALL_LINK = "n=60&trees=4&replicates=5&seed=11"
# Starts the site's worker without its page. `sendAction` returns all messages until the worker is idle.
_START_WORKER_SCRIPT = """async () => {
  const config = JSON.parse(document.getElementById("config").textContent);
  const worker = new Worker(config.worker, {type: "module"});
  const sendRequest = (request, listener) => new Promise((resolve, reject) => {
    worker.onmessage = ({data}) => listener(data, resolve);
    worker.onerror = ({message}) => reject(message);
    worker.postMessage(request);
  });
  const options = {...config, home: location.href, isStopped: false};
  await sendRequest(options, ({ready}, resolve) => ready && resolve());
  window.sendAction = (action, messages = []) => sendRequest([action], ({message, data}, resolve) => {
    messages.push([message, new Uint8Array(data).toBase64()]);
    if (!JSON.parse(message).classes.includes("busy")) resolve(messages);
  });
}"""


class ClientState:
    """The slots and chart parts that a browser holds after the applied messages."""

    def __init__(self):
        self.slots = {}
        self.parts = {}

    def apply_message(self, message, data):
        def decode_array(value):
            if "dtype" not in value:
                return value
            return np.frombuffer(data[start + value["at"][0] : start + value["at"][1]], value["dtype"])

        self.slots |= message["slots"]
        for chart, parts in message["charts"].items():
            for key, (text, start) in parts.items():  # noqa: B007  (`decode_array` reads it)
                self.parts[chart, key] = json.loads(text, object_hook=decode_array)


def find_differences(expected, actual, path):
    """Return the paths at which two nested values differ. A list reports only its first difference."""
    if isinstance(expected, dict):
        paths = []
        for key in expected:
            paths += find_differences(expected[key], actual[key], (*path, key))
        return paths
    if isinstance(expected, list) and len(expected) == len(actual):
        paths = []
        for expected_item, actual_item in zip(expected, actual, strict=True):
            paths += find_differences(expected_item, actual_item, path)
        return paths[:1]
    if isinstance(expected, np.ndarray | float):
        if np.shape(expected) != np.shape(actual):
            return [path]
        # Chart coordinates are float32, and the SVM stops at a tolerance.
        return [] if np.allclose(expected, actual, rtol=1e-6, atol=1e-5, equal_nan=True) else [path]
    return [] if expected == actual or differ_by_last_digit(expected, actual) else [path]


def differ_by_last_digit(expected, actual):
    """Allow for a value such as 0.2055, which rounds up or down depending on its last bit."""
    if not all(re.fullmatch(r"\d+\.\d{3,}", str(value)) for value in (expected, actual)):
        return False
    return abs(int(expected.replace(".", "")) - int(actual.replace(".", ""))) == 1


def split_words(html):
    return re.sub(r"<[^>]*>", " ", html).split()


def create_open_action(link):
    return {"do": "open", "link": f"{SMALL_LINK}&{link}", "origin": ""}


def create_upload_action(name, content):
    return {"do": "upload", "name": name, "size": len(content), "content": base64.b64encode(content).decode()}


def make_workbook():
    workbook = openpyxl.Workbook()
    for line in make_plants_csv().decode("utf-8-sig").splitlines():
        workbook.active.append(line.split(";"))
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def generate_actions():
    yield {"do": "hello"}
    points = encode_points([Point(index / 20, index * 7 % 20 / 20, index % 2) for index in range(20)])
    for name, dataset in DATASETS.items():
        if not dataset.is_uploaded:
            yield create_open_action(f"dataset={name}&points={points}&oob=1")
            yield create_open_action(f"dataset={name}&points={points}&view=decomposition&cards=bars")
    for learner in LEARNERS:
        yield create_open_action(f"dataset=sine&learner={learner}")
    yield create_open_action(f"models={','.join(MODELS)}")
    yield create_open_action("")
    yield create_upload_action("plants.xlsx", make_workbook())
    yield create_upload_action("plants.csv", make_plants_csv())
    yield {"do": "choose", "key": "target", "value": "height"}
    for view in VIEWS:
        yield from (create_open_action(f"dataset={name}&view={view}") for name in ("sine", "table"))
    yield create_open_action("dataset=table&view=bootstrap&max_depth=2&models=forest")
    # The square of this row count overflows 32 bits.
    yield create_upload_action("tall.csv", make_noise_csv(70_000, 2))


def test_every_dataset_learner_and_view_gives_pythons_numbers(site, new_lab_page):
    page = new_lab_page(site.origin).page
    client = Client()
    page.add_init_script("delete globalThis.WebAssembly")  # so that the page starts no worker of its own
    page.goto(site.address)
    page.evaluate(_START_WORKER_SCRIPT)
    expected = ClientState()
    actual = ClientState()
    differences = []
    for action in generate_actions():
        for message, data in page.evaluate("action => sendAction(action)", action):
            actual.apply_message(json.loads(message), base64.b64decode(data))
        client.messages.clear()
        client.session.handle_message(action)
        client.executor.run()
        for message in client.messages:
            expected.apply_message(message, message.get("data", b""))
        path = action.get("link") or action["do"]
        assert client.cards and "failure" not in actual.slots["view"], path
        visible_parts = {key: part for key, part in expected.parts.items() if key[0] in client.cards}
        differences += find_differences(visible_parts, actual.parts, (path,))
        differences += find_differences(
            split_words(expected.slots["view"]), split_words(actual.slots["view"]), (path, "words")
        )
    assert differences == []
