"""Subjects and duplicates form groups. Categories and rows that are equal by chance do not."""

import numpy as np
import pandas as pd
import pytest

from ensemble_lab.reading import Choices, read_bytes


def read_frame(frame, **choices):
    content = frame.to_csv(index=False).encode()
    result = read_bytes(content, "sample", Choices(**choices))
    assert read_bytes(content, "sample", result.choices).table == result.table
    return result


def make_frame(row_count, column_count=3, **extra_columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, column_count)).round(2)).add_prefix("x")
    return frame.assign(**extra_columns, label=rng.choice(["no", "yes"], row_count))


def factorize_keys(keys):
    return pd.factorize(np.asarray(keys))[0].tolist()


@pytest.mark.parametrize(
    ("name", "subject_count", "id_format"),
    [
        ("patient_id", 40, "{}"),
        ("PatientID", 8, "P-{}"),
        ("subject#", 40, "{}"),
        ("Subject", 10, "30{}"),
        ("Chick", 40, "{}"),
        ("id", 12, "1000000000000000{:03}"),
        ("school_id", 24, "{}"),
        ("order_no", 80, "{}"),
    ],
)
def test_a_repeated_id_is_a_group_and_not_a_feature(name, subject_count, id_format):
    ids = [id_format.format(index % subject_count) for index in range(240)]
    result = read_frame(make_frame(240, **{name: ids}))
    assert result.table.groups.tolist() == factorize_keys(ids)
    assert result.table.feature_names == ("x0", "x1", "x2")
    assert (result.choices.group, result.columns[3].role) == (name, "group")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("zip code", range(98001, 98061)),
        ("store_no", range(12)),
        ("store_id", range(10)),
        ("region_code", range(10)),
        ("category_id", range(30)),
        (
            "subject",
            ["maths", "art", "music", "french", "latin", "physics", "biology", "history", "drama", "sport"],
        ),
        ("family", [1] * 8 + [2] * 4 + [*range(3, 11)]),
        ("patients", range(20)),
        ("Tree", range(5)),
    ],
)
def test_a_category_is_a_feature(name, values):
    table = read_frame(make_frame(240, **{name: np.resize(list(values), 240)})).table
    assert table.groups is None and table.feature_names[-1] == name


def test_the_group_can_be_overridden():
    frame = make_frame(80, patient=np.arange(80) // 2, ward=np.arange(80) % 10, wing=np.arange(80) % 7)
    by_ward = read_frame(frame, group="Ward").table
    assert by_ward.groups.tolist() == factorize_keys(frame.ward) and by_ward.feature_names[3:] == ("wing",)
    assert read_frame(pd.concat([frame, frame]), group="none").table.groups is None
    assert read_frame(frame.rename(columns={"ward": "none"}), group="none").table.groups.max() == 9
    assert read_frame(frame, leave_out="patient").table.groups.max() == 39
    assert "patient" in read_frame(frame, use="patient").table.feature_names
    assert "makes 7 groups of rows, and at least 8" in read_frame(frame, group="wing").problem
    assert "no column “bed”" in read_frame(frame, group="bed").problem
    assert "both the target and the group" in read_frame(frame, group="label", target="label").problem


def test_an_id_that_coincides_with_the_classes_is_not_a_group():
    frame = make_frame(100, speaker_id=np.arange(100) % 10)
    assert read_frame(frame.assign(label=frame.speaker_id)).table.groups is None


def test_rows_without_an_id_form_singleton_groups():
    groups = read_frame(make_frame(24, patient_id=[*range(10), *range(10), *[None] * 4])).table.groups
    assert groups.tolist() == [*range(10), *range(14)]


@pytest.mark.parametrize("column_count", [2, 3, 20])
def test_copies_are_groups_whatever_their_ids_and_labels(column_count):
    source_rows = np.random.default_rng(1).integers(100, size=200)
    frame = make_frame(100, column_count).iloc[source_rows].assign(id=range(200), label=["no", "yes"] * 100)
    result = read_frame(frame)
    assert result.table.groups.tolist() == factorize_keys(source_rows)
    assert result.duplicates == 200 - len(set(source_rows))


def test_a_few_rows_copied_many_times_are_groups():
    source_rows = [*range(300), *np.resize(range(6), 300)]
    assert read_frame(make_frame(300).iloc[source_rows]).table.groups.tolist() == source_rows


def test_copies_of_a_curve_are_found_by_their_target():
    frame = make_frame(150, 2).drop(columns="label")
    assert read_frame(pd.concat([frame, frame])).table.groups.tolist() == [*range(150)] * 2


def test_a_copy_joins_two_subjects():
    frame = make_frame(60, 5, patient_id=np.arange(60) // 3)
    frame.iloc[3, :5] = frame.iloc[0, :5]
    assert read_frame(frame).table.groups.tolist() == [0] * 3 + [index // 3 for index in range(57)]


def test_rows_that_are_equal_by_chance_are_not_duplicates():
    rng = np.random.default_rng(0)
    passengers = pd.DataFrame(
        {
            "deck": rng.choice(["1st", "2nd", "3rd", "crew"], 600),
            "sex": rng.choice(["f", "m"], 600),
            "age": rng.choice(["child", "adult"], 600, p=[0.05, 0.95]),
            "survived": ["yes"] * 2 + ["no"] * 598,
        }
    )
    passengers.iloc[1] = passengers.iloc[0]
    mostly_zero = make_frame(600)
    mostly_zero.iloc[:120, :3] = 0
    doses = make_frame(600, 0, dose=np.arange(600) % 10, square=(np.arange(600) % 10) ** 2)
    opinion = rng.integers(7, size=600)
    voters = passengers.assign(**{f"distance to {party}": (opinion - party) ** 3 for party in range(5)})
    voters["deck"], voters["age"] = rng.integers(3, size=(2, 600))
    for frame in passengers, mostly_zero, doses, voters:
        assert read_frame(frame).table.groups is None
