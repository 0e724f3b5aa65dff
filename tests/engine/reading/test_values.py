"""Encoding of a column's values: precision, level order, spellings, sentinels and dates."""

import io
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from ensemble_lab.datasets.feature import Feature
from ensemble_lab.reading import Choices, read_bytes, read_table


def read_cells(cells, name="reading", target="label", **choices):
    lines = [
        f"{name}\tmass\tlabel",
        *(f"{cell}\t{index}.5\t{'ab'[index % 2]}" for index, cell in enumerate(cells)),
    ]
    return read_bytes("\n".join(lines).encode(), "sample", Choices(target, **choices))


def read_feature(cells, name="reading", **choices):
    table = read_cells(cells, name, **choices).table
    assert table.feature_names[0] == name
    return table.features[0], table.X[:, 0].tolist()


@pytest.mark.parametrize("values", [[1767225622.25, 1767225622.5], [1.69e-9, 1.690000001e-9], [1e39, 2e39]])
def test_no_digit_is_lost(values):
    assert read_feature(values * 5)[1] == values * 5


@pytest.mark.parametrize(
    "levels",
    [
        "Low|Medium|High",
        "low|med|high|vhigh",
        "None|Mild|Moderate|Severe",
        "XS|S|M|L|XL",
        "Jan|Feb|Apr|Dec",
        "Monday|Friday|Sunday",
        "Strongly disagree|Disagree|Neutral|Agree|Strongly agree",
        "Fair|Good|Very Good|Premium|Ideal",
        "Stage I|Stage IV|Stage V|Stage IX",
        "0|1|2|10+",
        "Under 18|18-24|25-34|100 or more",
        "< 1 year|1 year|2 years|10+ years",
        "$5,000-$9,999|$10,000-$19,999|>$20k",
        "(5, 10]|(10, 20]|(20, 100]",
    ],
)
def test_a_scale_keeps_its_order_as_feature_and_as_target(levels):
    levels = tuple(levels.split("|"))
    feature, values = read_feature(levels[::-1] * 4)
    assert feature == Feature("reading", levels, is_ordered=True)
    assert values[: len(levels)] == [*range(len(levels))][::-1]
    assert read_cells(levels[::-1] * 4, target="reading").table.classes == levels


@pytest.mark.parametrize("levels", ["M|S", "F|I|M", "High|Low|Unknown", "1-2|2-1|3-0", "1|2a|2b", "May|Tom"])
def test_other_levels_are_sorted_and_unordered(levels):
    levels = tuple(levels.split("|"))
    assert read_feature(levels[::-1] * 5)[0] == Feature("reading", levels)


@pytest.mark.parametrize(
    ("values", "sentinel", "is_missing"),
    [
        ([-3.5, 2.25, 20], -999, True),
        ([21_000, 90_000, 250_000], -999, True),
        ([*range(18, 91, 4)], 999, True),
        ([1, 2, 3, 5], 99, True),
        ([5, 10, 20], 99, False),
        ([10, 20, 50], 999, False),
        ([index / 2 for index in range(30)], 99, False),
        ([0, 1], -9, True),
        ([0.5, 30], -9999.99, True),
        ([-1500, -200, 3000], -999, False),
        ([20, 450, 870], 999, False),
        ([199, 249, 299], 999, False),
        ([18, 40, 90], 99, False),
        ([-4, 10, 25], -9, False),
    ],
)
def test_a_sentinel_far_outside_the_other_values_is_missing(values, sentinel, is_missing):
    cells = [*values * 5, sentinel]
    np.testing.assert_array_equal(read_feature(cells)[1], [*values * 5, np.nan if is_missing else sentinel])
    as_target = read_cells(cells, target="reading")
    assert as_target.rows_without_target == is_missing
    assert any(f"“{sentinel}” as missing" in note for note in as_target.table.notes) == is_missing


@pytest.mark.parametrize(
    ("text_counts", "levels"),
    [
        ({"yes": 9, "Yes": 1, "YES": 1, "yes.": 1, "\uff59\uff45\uff53": 1, "no": 9}, ("no", "yes")),
        ({"<=50K": 6, "<=50K.": 5, ">50K": 4}, ("<=50K", ">50K")),
        ({"Male": 6, "male": 5, "Female": 4}, ("Female", "Male")),
        ({"M": 9, "m": 1, "F": 9}, ("F", "M")),
        ({"AA": 9, "Aa": 6, "aa": 1}, ("AA", "Aa", "aa")),
        ({"AA": 274, "Aa": 25, "aa": 1}, ("AA", "Aa", "aa")),
        ({"mM": 50, "MM": 1, "uM": 9}, ("MM", "mM", "uM")),
        ({"A": 50, "a": 2, "B": 9}, ("A", "B", "a")),
        ({"AABB": 5, "aabb": 5}, ("AABB", "aabb")),
        ({"A": 9, "A-": 1, "A+": 1}, ("A", "A+", "A-")),
    ],
)
def test_spellings_of_one_label_merge(text_counts, levels):
    cells = [text for text, count in text_counts.items() for _ in range(count)]
    assert read_feature(cells)[0].levels == read_cells(cells, target="reading").table.classes == levels


DAYS = [datetime(2023, 12, 10) + timedelta(days=index) for index in range(60)]
SERIAL_DATES = list(range(45270, 45330))


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%Y%m%d",
        "%d%b%Y",
        "%Y.%m.%d",
        "%d. %m. %Y",
        "%d.%m.%y",
        "%Y-%b-%d",
        "%b. %dth, %y",
        "%Y年%m月%d日",
    ],
)
def test_each_date_format_gives_serial_dates(date_format):
    assert read_feature([day.strftime(date_format) for day in DAYS], "visit") == (
        Feature("visit", is_date=True),
        SERIAL_DATES,
    )


@pytest.mark.parametrize(
    "cells", [["2023-12", "2024-01"], ["12/2023", "1/2024"], ["Dec 2023", "January-2024"]]
)
def test_a_month_is_read_as_its_first_day(cells):
    assert read_feature(cells * 5)[1][:2] == [45261, 45292]


@pytest.mark.parametrize(
    "template", ["1.{}.10", "5512-0{}", "2024-{}", "DEC102{}", "Marketing 202{}", "{},may,2020"]
)
def test_versions_and_codes_are_not_dates(template):
    cells = [template.format(number) for number in (1, 2, 3)]
    assert set(read_feature(cells * 5)[0].levels) == set(cells)


@pytest.mark.parametrize("invalid_date", ["2024-02-30", "2024-02-01 25:00"])
def test_an_impossible_date_is_missing_and_reported(invalid_date):
    result = read_cells([*(day.date() for day in DAYS), invalid_date])
    assert np.isnan(result.table.X[-1, 0])
    assert f"“{invalid_date}” in line 62 is not a date" in result.notes()[0]


def test_serial_dates_are_not_row_numbers():
    assert read_feature(SERIAL_DATES, "visit")[1] == SERIAL_DATES
    assert read_feature(SERIAL_DATES, "Order date")[0].is_date
    assert not any(read_feature(SERIAL_DATES, name)[0].is_date for name in ("steps per day", "sales to date"))


@pytest.mark.parametrize(
    "text",
    ["2023-12-10 18:00", "2023-12-10T19:30:00.000+01:30", "12/10/2023 6:00 PM", "2023-12-10T18:00:00Z"],
)
def test_a_time_is_a_fraction_of_its_day(text):
    assert read_feature([text, "12/31/2023"] * 5)[1][:2] == [45270.75, 45291]


def test_short_years_stay_in_time_order():
    feature, values = read_feature(["13/01/45", "13/01/72", "13/01/03"] * 3)
    assert [feature.format_value(value)[:4] for value in values[:3]] == ["1945", "1972", "2003"]


def test_ambiguous_dates_need_a_choice():
    cells = ["01/02/2024", "02/01/2024"] * 5
    assert "“01/02/2024” in line 2 can have the day or the month first" in read_cells(cells).problem
    assert read_feature(cells, dates="day-first")[1][:2] == [45323, 45293]
    assert read_feature(cells, dates="month-first")[1][:2] == [45293, 45323]
    assert read_cells(cells, leave_out="reading").table.feature_names == ("mass",)
    assert read_feature(["01/01/2023", "01/01/2024"] * 5)[1][:2] == [44927, 45292]


def test_a_data_frame_is_read_by_its_dtypes():
    frame = pd.DataFrame(
        {
            7: pd.array([3, None, 8] * 4, dtype="Int64"),
            "crust": pd.Categorical(["thin", "deep", None] * 4, ["thin", "unused", "deep"], ordered=True),
            "ward": pd.Categorical([10, 2, 1] * 4),
            "flag": pd.array([True, None, False] * 4, dtype="boolean"),
            "when": pd.date_range("2024-01-01 07:00", periods=12, tz="Etc/GMT-1"),
            "wait": pd.to_timedelta([1, None, 2.5] * 4, unit="min"),
            "fee": ["$1.50", "n/a", "$2"] * 4,
            "label": pd.Categorical(["tin", "gold"] * 6, ["tin", "gold"], ordered=True),
        }
    )
    table = read_table(frame).table
    assert table.features[1:5] == (
        Feature("crust", ("thin", "deep"), is_ordered=True),
        Feature("ward", ("1", "2", "10")),
        Feature("flag", ("False", "True")),
        Feature("when", is_date=True),
    )
    missing = np.nan
    expected = [[3, 0, 2, 1, 45292.25, 60, 1.5], [missing, 1, 1, missing, 45293.25, missing, missing]]
    np.testing.assert_array_equal(table.X[:2], expected)
    assert table.classes == ("tin", "gold")
    assert read_table(frame, Choices(target=7)).rows_without_target == 4
    assert read_table(frame, Choices("ward", "regression")).table.y[:3].tolist() == [10, 2, 1]


def test_a_frame_that_pandas_read_gives_its_files_table():
    text = ",patient_id,mass,dose,paid,ticked,visit,label\n" + "".join(
        f"{index},{index // 2},{index / 8 if index else -999},"
        f"{['Low', 'High', ''][index % 3]},{['TRUE', 'FALSE'][index % 2]},"
        f"{['true', 'false', ''][index % 3]},2024-01-{index + 1:02} 10:20:30.123,{index % 4}\n"
        for index in range(24)
    )
    table = read_bytes(text.encode(), "sample").table
    assert table.X.shape == (24, 5) and table.groups.max() == 11
    for options in {}, {"parse_dates": ["visit"]}, {"dtype_backend": "numpy_nullable"}:
        assert read_table(pd.read_csv(io.StringIO(text), **options)).table.digest == table.digest
