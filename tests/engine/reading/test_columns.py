"""Parsing of numbers, missing values and labels, and exclusion of ids."""

import numpy as np
import pytest

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices, Column, read_bytes

ROW_COUNT = 20
SIZES = [f"{(index * 7) % ROW_COUNT}.5" for index in range(ROW_COUNT)]
INTEGERS = [(index * 7) % ROW_COUNT * 3 + 100 for index in range(ROW_COUNT)]
LABELS = ["cat"] * 10 + ["dog"] * 10


def read_columns(columns, separator="\t", **choices):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    text = "\n".join(separator.join(map(str, row)) for row in rows)
    return read_bytes(text.encode(), "sample", Choices(**choices))


def read_feature(cells, name="value", separator="\t", **choices):
    return read_columns({name: cells, "count": INTEGERS, "kind": LABELS}, separator, target="kind", **choices)


def read_target(cells, **choices):
    return read_columns({"size": SIZES, "kind": cells}, **choices)


@pytest.mark.parametrize(
    ("cells", "expected_values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\u202f234,5", "−2"], [1234.5, -2]),
        (["1'234.5", "(2.5)"], [1234.5, -2.5]),
        (["2.5-", "1e3"], [-2.5, 1000]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["12.5%", "3 %"], [12.5, 3]),
        (["70 kg", "81kg"], [70, 81]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.125", "2.250"], [1.125, 2.25]),
        (["1.5", "2,5"], [1.5, 2.5]),
    ],
)
def test_number_formats_are_parsed(cells, expected_values):
    assert read_feature(cells * 10).table.X[:2, 0].tolist() == expected_values


@pytest.mark.parametrize(
    ("cells", "separator", "with_point", "with_comma"),
    [
        (["1,250", "7"], "\t", 1250, 1.25),
        (["1.250", "7"], "\t", 1.25, 1250),
        (["1.125", "2.125"], ";", 1.125, 1125),
    ],
)
def test_an_ambiguous_number_needs_a_choice(cells, separator, with_point, with_comma):
    result = read_feature(cells * 10, separator=separator)
    assert (result.table, result.choices.decimal) == (None, "auto")
    assert f"“{cells[0]}” in line 2" in result.problem and 'Choices(decimal="point")' in result.problem
    for mark, value in ("point", with_point), ("comma", with_comma):
        assert read_feature(cells * 10, separator=separator, decimal=mark).table.X[0, 0] == value


@pytest.mark.parametrize("marker", ["", " ", "NA", "?", "n/a", "NaN", "None", "-", "#DIV/0!"])
def test_missing_numbers_drop_no_row(marker):
    result = read_feature([*SIZES[:-1], marker])
    assert np.isnan(result.table.X[:, 0]).tolist() == [False] * 19 + [True]
    assert (result.columns[0], result.notes()) == (Column("value", "number", "feature", "", 1), [])


@pytest.mark.parametrize("invalid_cell", ["broken", "5-6", "3 kg", "inf", "-1e+51"])
def test_an_unusable_number_is_missing_and_reported(invalid_cell):
    result = read_feature([*SIZES[:-1], invalid_cell])
    assert result.table.X[1, 0] == 7.5 and np.isnan(result.table.X[-1, 0])
    assert f"“{invalid_cell}” in line 21" in result.notes()[0]


def test_a_frequent_word_beside_few_numbers_is_a_category():
    result = read_feature(["0", "1", "2", "3+"] * 5)
    assert result.table.levels[0] == ("0", "1", "2", "3+")
    assert result.table.features[0].is_ordered
    assert "“all” in line 5" in read_feature(["0", "1", "2", "all"] * 5).notes()[0]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", range(ROW_COUNT), "row numbers"),
        ("Zeile", range(1, ROW_COUNT + 1), "row numbers"),
        ("customerID", INTEGERS, "ids"),
        ("Patient no.", INTEGERS, "ids"),
        ("id", [10**18 + index * 30 for index in range(ROW_COUNT)], "ids"),
        ("person", [f"P{index}" for index in range(ROW_COUNT)], "different text"),
        ("site", ["north"] * ROW_COUNT, "same value"),
        ("blank", [""] * ROW_COUNT, "no values"),
        ("train", ["T", "T", "T", "F"] * 5, "a split"),
        ("is_test", [0, 0, 0, 1] * 5, "a split"),
        ("part", ["Train", "Test"] * 10, "a split"),
        ("Unnamed: 0", [*range(10), *range(10)], "ids"),
    ],
)
def test_ids_constants_and_splits_are_left_out_by_default(name, cells, reason):
    result = read_feature(cells, name)
    assert result.table.feature_names == ("count",)
    assert reason in result.columns[0].reason
    assert result.columns[0].reason in result.notes()[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("mass", sorted(INTEGERS)),
        ("year", range(2000, 2000 + ROW_COUNT)),
        ("dose", range(1, ROW_COUNT + 1)),
        ("temperature", range(15, 15 + ROW_COUNT)),
        ("lipid", INTEGERS),
        ("number of visits", INTEGERS),
        ("index", SIZES),
        ("train", [0, 0, 0, 1] * 5),
        ("ticked", ["x", ""] * 10),
    ],
)
def test_measurements_are_kept(name, cells):
    assert read_feature(cells, name).table.feature_names == (name, "count")


def test_columns_can_be_forced_in_and_out():
    assert read_feature(range(ROW_COUNT), "id", use=["ID"], leave_out="count").table.feature_names == ("id",)
    assert "No column is left" in read_feature(range(ROW_COUNT), "id", leave_out=["count"]).problem
    assert "no column “cuont”" in read_feature(SIZES, leave_out=["cuont"]).problem


@pytest.mark.parametrize(
    ("cells", "classes", "expected_y"),
    [
        (["10", "2", "2.0", "-1"], ("-1", "2", "10"), [2, 1, 1, 0]),
        (["None", "Mild", "-", "None"], ("-", "Mild", "None"), [2, 1, 0, 2]),
        (["EU", "NA", "AS", "NA"], ("AS", "EU", "NA"), [1, 2, 0, 2]),
        (["3rd", "1st", "3rd", "2nd"], ("1st", "2nd", "3rd"), [2, 0, 2, 1]),
        (["0.5", "1.5", "2.5", "0.5"], (), [0.5, 1.5, 2.5, 0.5]),
    ],
)
def test_target_labels_are_encoded(cells, classes, expected_y):
    table = read_target(cells * 5).table
    assert (table.classes, table.y[:4].tolist()) == (classes, expected_y)


def test_a_rare_word_among_numbers_is_a_label():
    assert read_target([1, 2] * 9 + [1, "other"]).table.classes == ("1", "2", "other")


def test_the_task_can_be_overridden():
    assert read_target([2, 4] * 10, task="regression").table.y[:2].tolist() == [2, 4]
    assert read_target([0.5, 1, 2, 2] * 5, task="classes").table.classes == ("0.5", "1", "2")


def test_only_rows_without_target_are_dropped():
    result = read_columns({"size": SIZES, "kind": [*LABELS[:-2], "NA", ""]})
    assert (result.rows_read, result.rows_without_target) == (20, 2)
    assert len(result.table.y) == 18
    assert "Dropped 2 rows" in result.notes()[0]


@pytest.mark.parametrize(
    ("cells", "choices", "expected_message"),
    [
        (["cat"] * ROW_COUNT, {}, "only one class, “cat”"),
        (LABELS, {"task": "regression"}, "holds text"),
        (LABELS, {"target": "breed"}, "no column “breed”. Choose one of “size”, “kind”"),
        (["a", "b", "a"] + ["?"] * 17, {"target": "kind"}, "3 rows with a value"),
    ],
)
def test_columns_are_listed_despite_an_error(cells, choices, expected_message):
    result = read_target(cells, **choices)
    assert result.table is None and expected_message in result.problem
    assert [column.name for column in result.columns] == ["size", "kind"]


def test_thirty_classes_are_read_and_thirty_counts_are_a_regression():
    def read_labels(cells, **choices):
        return read_columns({"size": [index / 7 for index in range(len(cells))], "kind": cells}, **choices)

    assert len(read_labels([f"k{index}" for index in range(30)] * 3).table.classes) == 30
    assert "31 different values" in read_labels([f"k{index}" for index in range(31)] * 3).problem
    for count in 13, 30:
        assert read_labels([*range(count), *[1, 2, 3] * 40]).choices.task == "regression"
    assert 'task="regression"' in read_labels([*range(31)] * 3, task="classes").problem


def test_too_few_rows_are_reported():
    assert "3 rows of data, and at least 8" in read_columns({"size": SIZES[:3], "kind": "aba"}).problem


def test_an_invalid_choice_is_rejected():
    with pytest.raises(InputError, match="task must be one of auto, classes, regression"):
        Choices(task="classify")
