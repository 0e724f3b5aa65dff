"""Property test: any link, followed by any sequence of actions, ends in a drawn view.

Set ENSEMBLE_LAB_TEST_EXAMPLES to run more examples.
"""

import os
import re
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ensemble_lab.datasets.drawing import Point, encode_points
from ensemble_lab.ensemble.registry import MODELS
from ensemble_lab.experiments.replication.variants import has_sweep_values
from ensemble_lab.parameter_parsing import format_setting
from ensemble_lab.utils.setting import Boolean, Choice, Integer, MultipleChoice, Number
from ensemble_lab_app.execution.inline import InlineExecutor
from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.parameters import get_hideable_keys
from ensemble_lab_app.settings.pins import is_pinnable
from ensemble_lab_app.views import VIEWS
from helpers.sample_tables import make_plants_csv
from helpers.sessions import Client

EXAMPLE_COUNT = int(os.environ.get("ENSEMBLE_LAB_TEST_EXAMPLES", "25"))
PARAMETERS = PageSettings.schema
CATALOG = read_catalog().to_student_copy()
# The run time grows with these, so values above these limits are not generated.
MAX_GENERATED = {"n": 60, "trees": 4, "replicates": 6, "features": 6, "sample": 60}
FAST_QUERY = {"n": "30", "trees": "3", "replicates": "5"}
INVALID_TEXTS = st.sampled_from(["", " ", "nan", "inf", "-1", "0", "0.5", "none", "auto", "<b>", "é,,"])
FEATURE_NAMES = st.sampled_from(["x", "x1", "x2", "x3", "alcohol", "bmi", "days_inactive", "height", "soil"])
FRACTIONS = st.sampled_from([-0.1, 0.0, 0.2, 0.5, 0.9, 1.0, 1.1])
MOVES = st.sampled_from(["best", "all", "best-3", "0-0-0", "1-2-5", "2-1-999", "99-99-99"])


def join_texts(texts, separator=",", max_size=3):
    return st.lists(texts, min_size=1, max_size=max_size).map(separator.join)


def generate_numbers(key):
    """Values inside the page's bounds, on them, between them and Python's bounds, and outside both."""
    parameter = PARAMETERS[key]
    low, high = parameter.get_page_bounds()
    high = MAX_GENERATED.get(key, low + 30 if high is None else high)
    inside = st.integers(low, high) if isinstance(parameter, Integer) else st.floats(low, high)
    limits = [low - 1, low, high, parameter.bounds[0]]
    if key not in MAX_GENERATED:
        limits += [high + 1, 2 * high, 10**12]
    texts = st.one_of(inside, st.sampled_from(limits)).map(lambda value: format_setting(key, value))
    return texts | st.just(parameter.none_text) if parameter.none_text else texts


@st.composite
def generate_pin(draw):
    keys = draw(st.lists(st.sampled_from(list(filter(is_pinnable, PARAMETERS))), max_size=2))
    pairs = [f"{key}:{draw(generate_declared_texts(key))}" for key in keys]
    return ",".join([draw(st.sampled_from(list(MODELS))), *pairs])


def generate_drawings():
    points = st.builds(Point, st.floats(0, 1), st.floats(0, 1), st.integers(0, 2))
    return st.sampled_from([1, 3, 8, 9, 14]).flatmap(
        lambda count: st.lists(points, min_size=count, max_size=count).map(encode_points)
    )


TEXT_STRATEGIES = {
    "cards": join_texts(st.sampled_from([name for view in VIEWS.values() for name in view.groups])),
    "hide": join_texts(st.sampled_from(sorted(get_hideable_keys()))),
    "lesson": st.sampled_from([lesson.name for lesson in CATALOG.lessons]),
    "student": st.just("ab12"),
    "points": generate_drawings(),
    "pins": join_texts(generate_pin(), "~", 2),
    "sweep": st.sampled_from(list(filter(has_sweep_values, PARAMETERS))),
    "sweep_values": join_texts(st.sampled_from(["0", "0.1", "0.9", "1", "2", "5", "20", "none", "auto"])),
    "cuts": join_texts(MOVES),
    "cut": MOVES,
    "map_x": FEATURE_NAMES,
    "map_y": FEATURE_NAMES,
    "feature": FEATURE_NAMES,
}


def generate_declared_texts(key):
    parameter = PARAMETERS[key]
    if isinstance(parameter, MultipleChoice):
        return join_texts(st.sampled_from(list(parameter.options)))
    if isinstance(parameter, Choice):
        return st.sampled_from(list(parameter.options))
    if isinstance(parameter, Boolean):
        return st.sampled_from(["1", "0"])
    if isinstance(parameter, Number):
        return generate_numbers(key)
    return TEXT_STRATEGIES[key]


@st.composite
def generate_pair(draw, keys=tuple(PARAMETERS)):
    key = draw(st.sampled_from(keys))
    is_invalid = draw(st.integers(0, 7)) == 7
    return key, draw(INVALID_TEXTS if is_invalid else generate_declared_texts(key))


@st.composite
def generate_link(draw):
    """Every link has a view and a dataset, and half of the other keys are those that interact most."""
    query = FAST_QUERY | {key: draw(generate_declared_texts(key)) for key in ("view", "dataset")}
    if query["dataset"] == "drawing":
        query["points"] = draw(generate_drawings())
    if draw(st.booleans()):
        query["cards"] = draw(join_texts(st.sampled_from(list(VIEWS[query["view"]].groups))))
    interacting = ("noise", "models", "learner", "boosting", "pins", "sweep", "sweep_values", "test_size")
    pairs = draw(st.lists(generate_pair() | generate_pair(interacting), max_size=8))
    return urlencode(query | dict(pairs))


def build_action(name, **fields):
    return st.fixed_dictionaries({"action": st.just(name), **fields})


GESTURES = [
    "keep",
    "best",
    "all",
    "undo",
    "change",
    "restore",
    "leaf",
    "feature",
    "position",
    "press",
    "drag",
    "pick",
]
PLAYBACK_KEYS = st.sampled_from(["trees", "drawn", "voted", "jury_size", "max_depth"])
ACTIONS = st.one_of(
    *(
        generate_pair(keys).map(lambda pair: {"action": "set", "key": pair[0], "value": pair[1]})
        for keys in (tuple(PARAMETERS), ("view", "dataset"), ("view", "dataset", "noise", "present"))
    ),
    st.sampled_from([{"action": name} for name in ("reset", "undoreset", "advance", "dismiss", "hello")]),
    build_action("open", link=generate_link(), origin=generate_link()),
    build_action("reseed", key=st.sampled_from(["seed", "tree_seed"])),
    build_action("play", key=PLAYBACK_KEYS) | build_action("step", key=PLAYBACK_KEYS),
    build_action("turn", value=st.sampled_from([1, -1])) | build_action("peek", value=st.integers(0, 12)),
    build_action(
        "gesture",
        key=st.sampled_from(GESTURES),
        value=st.sampled_from(["1", "2", "40"]),
        x=FRACTIONS,
        y=FRACTIONS,
    ),
    build_action(
        "draw",
        key=st.sampled_from(["press", "drag", "release", "undo", "clear", "copy"]),
        x=FRACTIONS,
        y=FRACTIONS,
    ),
    build_action("upload"),
)


def assert_view_is_drawn(client):
    assert "did not work" not in client.get_slot_text("notices")
    assert not {"busy", "stale"} & set(client.last_message["classes"])
    needs_points = (
        "Add points in Compare" in client.get_slot_text("view") and client.state.settings.view != "compare"
    )
    needs_student_id = "given your student ID" in client.get_slot_text("view")
    assert client.cards or needs_points or needs_student_id, client.get_slot_text("view")
    assert "could not compute" not in client.get_slot_text("view")
    for menu in re.findall(r"<select.*?</select>", "".join(client.slots.values()), re.DOTALL):
        assert menu.count(" selected>") == 1, menu


@pytest.fixture(scope="module")
def executor():
    return InlineExecutor()


@pytest.mark.slow
@settings(
    derandomize=True,
    max_examples=EXAMPLE_COUNT,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(link=generate_link(), actions=st.lists(ACTIONS, max_size=6), waits_for_jobs=st.booleans())
def test_any_link_and_any_actions_end_in_a_drawn_view(executor, link, actions, waits_for_jobs):
    client = Client(link, executor, CATALOG)
    assert_view_is_drawn(client)
    client.wait = waits_for_jobs
    for action in actions:
        if action["action"] == "upload":
            client.upload(make_plants_csv())
        else:
            client.send_action(**action)
        assert "did not work" not in client.get_slot_text("notices")
        if waits_for_jobs:
            assert_view_is_drawn(client)
    executor.run()
    assert_view_is_drawn(client)
    client.send_action("bye")


@pytest.mark.parametrize(
    ("link", "expected_notice"),
    [
        ("dataset=xor&noise=2", "noise cannot be “2” here. It is 0.5."),
        ("dataset=xor&pins=forest,noise:3~forest,max_depth:1", "That pin is not drawn."),
        ("dataset=xor&view=sweep&sweep=noise&sweep_values=2,3", "The sweep uses its default values."),
        ("view=bootstrap&models=boosting", "It adds bagging to the models."),
        ("view=correlation&models=tree", "It adds bagging to the models."),
        ("view=correlation&models=tree&cards=whatif", ""),
        ("dataset=sine&boosting=1", ""),
    ],
)
def test_conflicting_settings_end_in_a_drawn_view(link, expected_notice):
    client = Client(f"{urlencode(FAST_QUERY)}&{link}")
    assert_view_is_drawn(client)
    assert client.get_slot_text("notices").removesuffix(" Dismiss").endswith(expected_notice)
    assert bool(client.get_slot_text("notices")) == bool(expected_notice)


@pytest.mark.slow
@pytest.mark.parametrize(
    "query", ["test_size=0.9", "pins=forest,test_size:0.9", "view=sweep&sweep=test_size"]
)
def test_a_test_size_too_large_for_a_small_table_ends_in_a_drawn_view(query):
    rows = [f"{index / 7:.3f},{index * 5 % 12 / 7:.3f},{'pqr'[index % 3]}" for index in range(12)]
    client = Client(f"trees=3&replicates=5&dataset=table&{query}").upload(
        "\n".join(["a,b,y", *rows]).encode()
    )
    assert client.state.resolved.data_config.table is not None
    assert_view_is_drawn(client)
