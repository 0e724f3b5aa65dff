import pytest

from ensemble_lab_app.lessons.catalog import read_catalog
from ensemble_lab_app.lessons.dry_run import find_unknown_quantities
from ensemble_lab_app.lessons.quantities import Goal, Measure
from helpers.sessions import Client

NUMBERS = {
    "metric": "accuracy",
    "trees": 60,
    "forest.test": 0.8,
    "bagging.test": 0.785,
    "tree.train": 1.0,
    "permutation.x-ray (<5 mm)": 0.25,
    "permutation.x": 0.05,
}


def create_catalog(directory, step_toml, name="own"):
    (directory / f"{name}.toml").write_text(f"title='Own'\n[[step]]\ntitle='S'\n{step_toml}")
    return read_catalog([directory])


def format_challenge(goal, link="n=40&trees=5", free="noise"):
    return f"link='{link}'\nchallenge='?'\ngoals=['{goal}']\nfree=['{free}']"


@pytest.mark.parametrize(
    ("met_goal", "unmet_goal"),
    [
        ("forest.test >= 0.8", "forest.test > 0.8"),
        ("forest.test >= 77", "forest.test >= 81"),
        ("forest.test ≥ 80 %", "forest.test <= 79.9%"),
        ("tree.train == 1", "forest.test >= 1"),
        ("forest.test-bagging.test >= 1", "forest.test - bagging.test >= 2"),
        ("trees <= 60", "trees <= 59"),
        ("permutation.x-ray (<5 mm) > 0.2", "permutation.x-ray (<5 mm) - permutation.x > 0.2"),
    ],
)
def test_goal_syntax_is_parsed_and_evaluated(met_goal, unmet_goal):
    assert Goal.parse(met_goal).is_met(NUMBERS) and not Goal.parse(unmet_goal).is_met(NUMBERS)


def test_a_squared_error_bound_is_not_read_as_a_percentage():
    assert Goal.parse("forest.test <= 77").is_met({"metric": "mse", "forest.test": 76.0})


@pytest.mark.parametrize(
    "goal", ["baging.test > 0.5", "forest.test - baging.test > 0", "baging.test-forest.test > 0"]
)
def test_a_misspelled_quantity_is_reported_only_to_the_teacher(tmp_path, goal):
    catalog = create_catalog(tmp_path, format_challenge(goal))
    expected_message = "This view has no number called “baging.test”. Did you mean bagging.test?"
    assert list(map(str, catalog.errors)) == [f"own.toml: step 1: {expected_message}"]
    lesson_text = Client("lesson=own", catalog=catalog.to_student_copy()).get_slot_text("lesson")
    assert "cannot be measured" in lesson_text and "Did you mean" not in lesson_text


def test_a_free_boosting_switch_frees_no_other_model(tmp_path):
    catalog = create_catalog(
        tmp_path, format_challenge("boosting.test > 0.5", free="boosting")
    ).to_student_copy()
    client = Client("lesson=own", catalog=catalog)
    assert "You did it." in client.set_settings(boosting=1).get_slot_text("lesson")
    assert "keeps “Models” as it was" in client.set_settings(models="forest,boosting").get_slot_text("lesson")


def test_a_goal_may_name_a_quantity_that_a_free_setting_enables(tmp_path):
    assert create_catalog(tmp_path, format_challenge("boosting.test > 0.5", free="boosting")).errors == ()
    assert create_catalog(tmp_path, format_challenge("boosting.test > 0.5"), "fixed").errors != ()


def test_built_in_lessons_have_no_unknown_quantities():
    steps = {step.title: step for lesson in read_catalog().lessons for step in lesson.steps}
    assert [error for step in steps.values() for error in find_unknown_quantities(step)] == []


def test_a_goal_may_name_a_feature_with_spaces(tmp_path):
    goal = "impurity.petal length (cm) - impurity.sepal width (cm) >= 10"
    catalog = create_catalog(
        tmp_path, format_challenge(goal, "view=importance&dataset=iris&trees=10", "trees")
    )
    assert catalog.errors == ()
    assert "You did it." in Client("lesson=own", catalog=catalog).get_slot_text("lesson")


def test_a_numeric_lesson_name_resolves_by_name_and_keeps_the_numbering(tmp_path):
    catalog = create_catalog(tmp_path, "", name="2")
    assert catalog.find_lesson("2").title == "Own"
    assert catalog.get_adjacent_lesson(catalog.find_lesson("1")).name == "bootstrap"


@pytest.mark.parametrize("answer_text", ["80%", "80", "0.8", " 80,1 % ", ".799", "0,8", "\uff18\uff10"])
def test_a_proportion_is_accepted_in_any_notation(answer_text):
    assert Measure.parse("forest.test", "0.1%").accepts_answer(answer_text, NUMBERS)


@pytest.mark.parametrize("answer_text", ["80.2", "0.8%", "8", "", "nan", "70 or 80", "-80"])
def test_a_proportion_is_rejected_outside_its_tolerance(answer_text):
    assert not Measure.parse("forest.test", 0.001).accepts_answer(answer_text, NUMBERS)


def test_an_answer_may_have_thousands_separators():
    measure = Measure.parse("forest.test", 1)
    numbers = {"metric": "mse", "forest.test": 4008.4}
    for answer_text in ("4,008", "4 008", "4008"):
        assert measure.accepts_answer(answer_text, numbers)
    assert not measure.accepts_answer("400840", numbers)


def test_an_excessive_tolerance_is_an_error(tmp_path):
    (error,) = create_catalog(tmp_path, "question='?'\nmeasure='forest.test'\ntolerance=0.5").errors
    assert 'the tolerance is 50 points. Did you mean "0.5%"?' in error.message


def test_a_lesson_evaluates_a_numeric_answer_immediately(tmp_path):
    step_toml = "link='n=40&trees=5'\nquestion='?'\nmeasure='trees'\ntolerance=0\nexplanation='Five.'"
    client = Client("lesson=own", catalog=create_catalog(tmp_path, step_toml))
    assert client.send_action("guess", value="6").get_slot_text("lesson").count("Not yet.") == 1
    assert "Five." not in client.get_slot_text("lesson")
    assert "Right. Five." in client.send_action("guess", value="5").get_slot_text("lesson")


def test_as_error_converts_only_accuracies_to_error_rates():
    numbers = {"metric": "accuracy", "forest.test": 0.833, "tree.test": 0.8, "forest.oob_coverage": 0.9}
    measure = Measure.parse("forest.test", "0.1%", as_error=True)
    assert measure.accepts_answer("16.7%", numbers)
    assert measure.accepts_answer("16.7 percent", numbers)
    assert not measure.accepts_answer("83.3%", numbers)
    assert Measure.parse("tree.test - forest.test", 0, as_error=True).compute_expected(numbers) == 0.033
    assert Measure.parse("forest.oob_coverage", 0, as_error=True).compute_expected(numbers) == 0.9
