"""Links and lesson files: what is good is kept, and what is bad is named."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_lab.datasets.registry import load_dataset
from ensemble_lab_app.environment import LESSONS_VARIABLE, load_student_catalog, load_teacher_catalog
from ensemble_lab_app.session.state import SessionState
from ensemble_lab_app.settings import PageSettings
from ensemble_lab_app.settings.query_strings import parse_link

STEP = 'title = "Mine"\n[[step]]\ntitle = "One"\n'


def test_a_bad_value_costs_no_other_key():
    state = SessionState(
        parse_link("noise=lots&trees=99999&dataset=moons&max_features=7&colour=red&hide=noise,nope")
    )
    kept = {
        key: getattr(state.settings, key) for key in ("noise", "trees", "dataset", "max_features", "hide")
    }
    assert kept == {"noise": 0.2, "trees": 500, "dataset": "moons", "max_features": 2, "hide": "noise"}
    assert len(state.notices) == 5


def test_an_unknown_map_feature_leaves_data_that_loads():
    assert (
        load_dataset(
            SessionState({"dataset": "iris", "map_x": "nope"}).resolved.data_config
        ).projection.labels[0]
        == "petal length (cm)"
    )


TEXTS = st.one_of(
    st.text(max_size=8),
    st.floats().map(str),
    st.integers(-3, 600).map(str),
    st.sampled_from(["sine", "iris", "drawing", "table", "line", "importance", "auto", "none", "1", "bars"]),
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(sorted(PageSettings.schema)), TEXTS, max_size=8))
def test_any_link_opens_and_its_own_link_then_needs_no_correction(query):
    state = SessionState(query)
    again = SessionState(parse_link(state.format_link()))
    assert (again.settings.to_dict(), again.format_link()) == (state.settings.to_dict(), state.format_link())
    state.update_settings()  # leaves only the notices whose cause stands
    assert again.notices == state.notices


@pytest.fixture
def lesson_file(tmp_path, monkeypatch):
    monkeypatch.setenv(LESSONS_VARIABLE, str(tmp_path))
    return tmp_path / "9-mine.toml"


def test_a_link_overrides_its_lesson_step_even_with_a_default(lesson_file):
    lesson_file.write_text(STEP + 'link = "dataset=moons&trees=5"', encoding="utf-8-sig")
    state = SessionState({"lesson": "mine"}, catalog=load_student_catalog())
    assert (state.settings.dataset, state.settings.trees) == ("moons", 5)
    state.apply_query({"trees": "60"})
    assert state.format_link() == "lesson=mine&step=1&trees=60"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (STEP + "text = oops", "line 4"),
        (STEP + 'link = "trees=many"', "step 1: link: trees must be a whole number"),
        (STEP + 'question = "?"\nchoices = ["a", "b"]\nanswer = 3', "step 1: answer must be"),
        (STEP + 'txet = "a"', "step 1: “txet”"),
        (STEP + 'challenge = "?"\nfree = ["trees"]\ngoals = ["win"]', "step 1: the goal “win”"),
        ('title = "Mine"', "step is missing"),
    ],
)
def test_a_faulty_lesson_is_reported_by_name_and_place_and_costs_only_itself(lesson_file, content, fault):
    before = load_student_catalog().lessons
    lesson_file.write_text(content, encoding="utf-8")
    (reported,) = load_teacher_catalog().errors
    assert reported.file == "9-mine.toml"
    assert fault in str(reported)
    assert load_student_catalog().lessons == before
