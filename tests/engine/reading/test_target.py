"""Inference of the target, and the notes that report it."""

import numpy as np
import pandas as pd
import pytest

from ensemble_lab.reading import Choices, read_bytes

ROW_COUNT = 120


def read_generated_table(column_specs, header=True, **choices):
    """A column is `name` for measurements, `name:9` for counts below 9, or `name:a/b` for labels."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame()
    for name, _, kind in (column_spec.partition(":") for column_spec in column_specs.split()):
        if kind == "rows":
            frame[name] = range(ROW_COUNT)
        elif kind.isdecimal():
            frame[name] = rng.integers(int(kind), size=ROW_COUNT)
        else:
            frame[name] = rng.choice(kind.split("/"), ROW_COUNT) if kind else rng.normal(size=ROW_COUNT)
    return read_bytes(frame.to_csv(index=False, header=header).encode(), "sample.csv", Choices(**choices))


@pytest.mark.parametrize(
    ("column_specs", "expected_target"),
    [
        ("breed:cat/dog length mass year:2007/2008", "breed"),
        ("Label:2 mass sex:f/m", "Label"),
        ("x y colour:red/blue", "colour"),
        ("y x1 x2", "y"),
        ("mass length breed:cat/dog id:rows", "breed"),
        ("mass length breed:cat/dog site:north", "breed"),
        ("mass length sick:2 train:T/T/F", "sick"),
        ("mass length sick:2 seen:2024-01-05/2024-03-20", "sick"),
        ("Sales advertising shelf:a/b/c urban:Yes/No local:Yes/No", "Sales"),
        ("carat cut:a/b/c price x y z", "price"),
        ("hits runs league:A/N Salary next:A/N", "Salary"),
        ("Purchase:a/b week:50 PriceA PriceB store:5", "Purchase"),
        ("survived:2 age fare class:a/b/c alone:2", "survived"),
        ("delay class:eco/business legroom:5 satisfaction:2", "satisfaction"),
        ("tumour:a/b/c gene1 gene2 gene3", "tumour"),
        ("mpg power mass gears:5 cylinders:8", "mpg"),
        ("age:60 glucose mass test:2", "test"),
    ],
)
def test_the_target_is_inferred_from_names_positions_and_values(column_specs, expected_target):
    assert read_generated_table(column_specs).table.target == expected_target


@pytest.mark.parametrize(
    ("column_specs", "column_number"),
    [("a:x/y/z b:16 c:16 d:16", 1), ("a:3 b c d:900", 1), ("a:M/F/I b c d:28", 4), ("a b c d:2", 4)],
)
def test_without_names_the_end_that_differs_is_the_target(column_specs, column_number):
    assert read_generated_table(column_specs, header=False).table.target == f"Column {column_number}"


def test_rivals_are_the_first_note_until_a_target_is_chosen():
    result = read_generated_table("id:rows nitrogen depth clay")
    assert (result.rivals, result.table.name) == (("nitrogen",), "sample.csv")
    assert result.notes()[0].startswith("The target “clay” is a toss-up with “nitrogen”. To settle it")
    assert result.table.notes == ("Target: “clay” (regression), guessed.", *result.notes())
    chosen = read_generated_table("nitrogen depth clay:2", target="clay")
    assert (chosen.rivals, chosen.table.notes) == ((), ("Target: “clay” (2 classes).",))
    assert (
        read_generated_table("nitrogen depth clay:2").rivals
        == read_generated_table("nitrogen price clay").rivals
        == ()
    )


@pytest.mark.parametrize(
    ("first_column", "is_id"),
    [
        (range(842_302, 9_000_000, 250_007), True),
        (range(101, 131), True),
        ([index * 7 % 30 + 1 for index in range(30)], True),
        (range(1980, 2010), False),
        ([index * 7 % 30 * 40 + 900 for index in range(30)], False),
    ],
)
def test_an_id_without_a_header_is_left_out(first_column, is_id):
    text = "".join(f"{value},{index % 7}.5,{'ab'[index % 2]}\n" for index, value in enumerate(first_column))
    assert ("Column 1" not in read_bytes(text.encode(), "sample").table.feature_names) == is_id
