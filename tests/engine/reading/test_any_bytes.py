"""Arbitrary bytes give a dataset or an InputError."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_lab.datasets.table import MAX_CLASSES, MIN_ROWS
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices, read_bytes

UNUSUAL_CELLS = [
    "",
    " ",
    "NA",
    "inf",
    "1e99",
    "1,234",
    "1.234",
    "2,5",
    "-0",
    "$3",
    "4 kg",
    '"',
    "#",
    "id",
    "Total",
    "é",
]
cell_strategy = st.sampled_from(UNUSUAL_CELLS) | st.text(max_size=4)
value_pool_strategy = st.sampled_from([["a", "b"], ["0", "1", "2"], ["1.5", "-2", "3e2", "7"], UNUSUAL_CELLS])


@st.composite
def generate_damaged_table(draw):
    pools = draw(st.lists(value_pool_strategy, min_size=1, max_size=4))
    rng = draw(st.randoms(use_true_random=True))
    rows = [[rng.choice(pool) for pool in pools] for _ in range(draw(st.sampled_from([1, 3, 9, 14, 30])))]
    for row in draw(st.lists(st.lists(cell_strategy, max_size=5), max_size=2)):
        rows.insert(rng.choice([0, 0, 1, len(rows)]), row)
    separator = draw(st.sampled_from(",;\t |"))
    text = "\n".join(map(separator.join, rows))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])), errors="replace")


choices_strategy = st.just(Choices()) | st.builds(
    Choices,
    target=st.sampled_from([None, "Column 1"]),
    task=st.sampled_from(["auto", "classes", "regression"]),
    header=st.sampled_from(["auto", "yes", "no"]),
    decimal=st.sampled_from(["auto", "point", "comma"]),
    separator=st.sampled_from(["auto", "comma", "space"]),
)


@pytest.mark.slow
@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.binary()
    | st.binary().map(b"PK\x03\x04".__add__)
    | generate_damaged_table()
    | generate_damaged_table(),
    choices_strategy,
)
def test_any_bytes_give_a_dataset_or_a_clear_error(content, choices):
    try:
        result = read_bytes(content, "upload", choices)
    except InputError as error:
        assert str(error).endswith(".")
        return
    assert all(note.endswith((".", "?")) for note in result.notes())
    assert all(len(row) == len(result.columns) for row in result.preview)
    table = result.table
    if table is None:
        assert result.problem.endswith(".")
        return
    feature_names = tuple(column.name for column in result.columns if column.role == "feature")
    assert table.feature_names == feature_names and not result.problem
    assert table.X.shape == (result.rows_read - result.rows_without_target, len(feature_names))
    assert len(table.y) >= MIN_ROWS and np.isfinite(table.y).all() and not np.isinf(table.X).any()
    if table.classes:
        assert 2 <= len(set(table.classes)) == len(set(table.y)) <= MAX_CLASSES
    assert read_bytes(content, "upload", result.choices).table == table
