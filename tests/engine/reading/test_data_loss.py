"""A guess that discards rows, columns or distinctions needs strong evidence."""

import io
from datetime import time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ensemble_lab.reading import Choices, read_bytes

AMOUNTS = [f"{index}.5" for index in range(10, 40)]


def read_columns(columns, header=True, **choices):
    content = pd.DataFrame(columns).to_csv(index=False, header=header).encode()
    return read_bytes(content, "sample", Choices(**choices))


def read_cells(cells, name="value", target="label", **choices):
    rng = np.random.default_rng(0)
    columns = {
        name: cells,
        "noise": rng.normal(size=len(cells)),
        "label": np.resize(["a", "b"], len(cells)),
    }
    return read_columns(columns, target=target, **choices)


def assert_values(cells, expected):
    """Check the leading values of `cells`, as a feature and as the target."""
    as_target = read_cells(cells, target="value", task="regression").table
    assert len(as_target.y) == len(cells)
    for values in read_cells(cells).table.X[:, 0], as_target.y:
        assert values[: len(expected)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["08:30", "22:15", "0:00"], [8.5, 22.25, 0]),
        (["8:30 AM", "12:15 am", "12:00 p.m.", "10:45PM"], [8.5, 0.25, 12, 22.75]),
        (["08:30:00", "22:15:00"], [8.5, 22.25]),
        (["08:30", "22:15:01"], [30_600, 80_101]),
        (["0:21:45", "26:00:01"], [1305, 93_601]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["1:23.45", "2:01"], [83.45, 121]),
        (["1 day, 2:00:00", "0 days 00:30:00", "-1 day, 23:00:00"], [26, 0.5, -1]),
        (["1h 30m", "2h", "45m"], [1.5, 2, 0.75]),
    ],
)
def test_clock_times_and_durations_are_numbers(cells, expected):
    assert_values(cells * 5, expected)


def test_times_in_a_workbook_are_numbers():
    workbook = openpyxl.Workbook()
    workbook.active.append(["start", "duration", "label"])
    for index in range(12):
        workbook.active.append([time(8 + index, 30), timedelta(hours=20 + index, seconds=5), "ab"[index % 2]])
    content = io.BytesIO()
    workbook.save(content)
    assert read_bytes(content.getvalue(), "sample").table.X[-1].tolist() == [19.5, 31 * 3600 + 5]


@pytest.mark.parametrize(
    ("cells", "template", "expected"),
    [
        (["€3.6M", "€0", "€1.2bn"], "€{}K", [3.6e6, 0, 1.2e9]),
        (["1.2k", "3M"], "{}", [1200, 3e6]),
        (["500 g", "10 lb"], "{} kg", [0.5, 4.5359237]),
        (["1.8 m"], "{} cm", [180]),
        (["2 h"], "{} min", [120]),
        (["<0.5", "> 100", "≤2", "90+"], "{}", [0.5, 100, 2, 90]),
        (["<0.5 mg/L"] * 20, "{} mg/L", [0.5]),
    ],
)
def test_other_units_and_censored_values_keep_their_rows(cells, template, expected):
    assert_values([*cells * 4, *map(template.format, AMOUNTS)], expected)


def test_a_single_unit_is_not_scaled():
    assert_values([f"€{amount}K" for amount in AMOUNTS], [10.5])


def test_a_censored_first_row_is_not_a_second_header():
    result = read_columns({"site": ["x", *"ab" * 15], "level": ["<0.5", *AMOUNTS]}, target="level")
    assert result.table.y[:2].tolist() == [0.5, 10.5]


@pytest.mark.parametrize(
    ("cells", "template", "target"),
    [
        (["€5"], "${}", "label"),
        (["10-20"], "{}", "label"),
        (["free"], "{}", "value"),
        (["3 m"], "{}", "value"),
    ],
)
def test_many_unreadable_cells_require_a_choice(cells, template, target):
    cells = [*map(template.format, AMOUNTS), *cells * 6]
    result = read_cells(cells, target=target)
    assert "6 cells cannot be read" in result.problem and f"“{cells[-1]}” in line 32" in result.problem
    assert result.table is None and 'Choices(unreadable="missing")' in result.problem
    assert read_cells(cells, target=target, unreadable="missing").columns[0].missing == 6


def test_codes_that_are_mostly_digits_stay_distinct():
    tickets = [*map(str, range(1000, 1030)), "PC 17599", "A/5 21171", "C.A. 2343"]
    assert len(read_cells(tickets * 2).table.levels[0]) == 33


def test_letters_that_continue_a_numbering_stay_distinct():
    gates = [*map(str, range(1, 17)), "A", "B", "C"]
    assert set(read_cells(gates * 3).table.levels[0]) == set(gates)


def test_one_or_two_letter_flags_do_not_turn_measurements_into_categories():
    table = read_cells([*AMOUNTS, *["M", "X"] * 3]).table
    assert table.levels[0] == () and table.X[0, 0] == 10.5


@pytest.mark.parametrize(("blank_count", "role"), [(5, "left out"), (40, "feature")])
def test_unique_text_is_kept_if_most_rows_are_blank(blank_count, role):
    complaints = [f"complaint about item {index}" for index in range(20)]
    assert read_cells(complaints + [""] * blank_count).columns[0].role == role


def test_a_label_that_annotates_a_few_rows_is_not_guessed_as_the_target():
    labels = [f"outlier {index}" for index in range(10)] + [""] * 20
    assert read_columns({"label": labels, "area": AMOUNTS, "price": AMOUNTS[::-1]}).choices.target == "price"


@pytest.mark.parametrize(
    ("labels", "is_class"),
    [
        (["EMEA", "APAC"], True),
        (["EU"], True),
        (["EMEA", "APAC", "Emea."], True),
        (["YES", "NO"], False),
        (["LOW", "HIGH"], False),
        (["cat", "dog"], False),
    ],
)
def test_na_is_a_class_only_among_abbreviations(labels, is_class):
    assert ("NA" in read_cells([*labels, "NA"] * 9, target="value").table.classes) == is_class


@pytest.mark.parametrize(("labels", "row_count"), [(["SAFE", "WIN"], 20), (["EU", "AS"], 30)])
def test_na_in_a_numeric_column_shows_how_the_file_marks_missing_values(labels, row_count):
    assert (
        len(read_columns({"size": ["NA", *AMOUNTS[1:]], "label": [*labels, "NA"] * 10}).table.y) == row_count
    )


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Reynolds number", [10_000 + 137 * index for index in range(60)]),
        ("Mach number", [*range(40)] * 3),
        ("sample", [20 * index for index in range(1, 30)]),
        ("Level", range(1, 11)),
        ("Level", range(1, 101)),
        ("floors", range(1, 21)),
        ("Week number", range(1, 53)),
        ("Seed", [*range(1, 16)] * 10),
        ("train", ["yes", "no", "no", "no"] * 5),
        ("environment", ["dev", "test"] * 10),
    ],
)
def test_a_measurement_is_not_taken_for_an_id_a_subject_or_a_split(name, cells):
    table = read_cells(list(cells), name).table
    assert table.feature_names[0] == name and table.groups is None


def test_the_only_feature_is_kept_though_it_counts_the_rows():
    result = read_columns({"floors": range(1, 101), "cost": np.arange(100) ** 1.5})
    assert result.table.feature_names == ("floors",)
    assert read_cells(range(1, 101), "Fila").table.feature_names == ("noise",)


def test_an_ambiguous_noun_is_a_subject_given_more_evidence():
    trees = np.arange(120) // 4
    columns = {"tree": trees, "girth": np.arange(120) ** 0.5, "label": np.resize(["a", "b", "c"], 120)}
    assert 'pass group="tree"' in read_columns(columns).notes()[0]
    assert read_columns({"plot": trees % 3} | columns).choices.group == "tree"
    assert read_columns(columns | {"tree": trees + 300}).choices.group == "tree"


def test_large_prices_in_an_unnamed_first_column_are_kept():
    prices = np.random.default_rng(0).integers(100_000, 900_000, 40)
    result = read_columns({"a": prices, "b": [2, 3] * 20, "c": ["x", "y"] * 20}, header=False)
    assert "Column 1" in result.table.feature_names


@pytest.mark.parametrize("name", ["target", "digit"])
def test_numbered_classes_require_a_choice(name):
    cells = [*range(20)] * 5
    result = read_cells(cells, name, target=name)
    assert result.table is None and result.choices.task == "auto"
    assert len(read_cells(cells, name, target=name, task="classes").table.classes) == 20
    assert read_cells(cells, name, target=name, task="regression").table.y.tolist() == cells


@pytest.mark.parametrize(
    ("names", "target"),
    [
        ([400.5, 401.5, 402.5], ["arabica", "robusta"]),
        ([3999.6, 3995.8, 3991.9], [87.1, 88.3]),
        ([0.1, 0.2, 0.3, 0.5, 0.7, 0.9], ["arabica", "robusta"]),
    ],
)
def test_a_numeric_header_is_recognised(names, target):
    rng = np.random.default_rng(0)
    columns = {name: rng.random(60).round(3) for name in names} | {"variety": target * 30}
    result = read_columns(columns)
    assert (result.rows_read, result.table.feature_names) == (60, tuple(map(str, names)))


def test_increasing_rows_without_a_header_are_data():
    values = np.arange(2, 62)
    columns = {power: values**power + 0.5 for power in range(1, 8)} | {"label": ["a", "b"] * 30}
    assert read_columns(columns, header=False).rows_read == 60
