"""Each way of saving a file gives the same table, or an error that names the cause."""

import io
import pickle
import subprocess
import sys
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import Choices, Limits, read_bytes, read_table

NAMES = ["größe", "mass", "town", "kind"]
ROWS = [
    [1.5 + index / 4, 900 + 37 * (index * 5 % 12), ["Malmö", "New York", "Lima"][index % 3], "ab"[index % 2]]
    for index in range(12)
]


def format_rows(separator=",", rows=None, format_cell=str):
    return "".join(separator.join(map(format_cell, row)) + "\n" for row in rows or [NAMES, *ROWS])


CLEAN_CSV = format_rows()
HEADER, BODY = CLEAN_CSV.split("\n", 1)


def read_content(text, **choices):
    return read_bytes(text.encode() if isinstance(text, str) else text, "sample", Choices(**choices))


def make_workbook(sheets, row_offset=0, column_offset=0):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row_number, row in enumerate(rows, start=row_offset + 1):
            for column_number, value in enumerate(row, start=column_offset + 1):
                sheet.cell(row_number, column_number, value)
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def test_a_clean_file_gives_the_expected_table():
    result = read_content(CLEAN_CSV)
    table = result.table
    assert table.X.dtype == np.float64
    assert table.X[:3].tolist() == [[1.5, 900, 1], [1.75, 1085, 2], [2, 1270, 0]]
    assert table.y.tolist() == [0, 1] * 6
    assert (table.feature_names, table.target, table.classes) == (
        ("größe", "mass", "town"),
        "kind",
        ("a", "b"),
    )
    assert table.levels == ((), (), ("Lima", "Malmö", "New York"))
    assert result.choices == Choices("kind", "classes", "yes", "point", "comma")
    assert (len(result.preview), result.preview[0]) == (5, ("1.5", "900", "Malmö", "a"))
    assert (result.rows_read, result.problem, result.notes()) == (12, "", [])
    assert pickle.loads(pickle.dumps(result)) == result


FILE_VARIANTS = {
    **{encoding: CLEAN_CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "decomposed accents": unicodedata.normalize("NFD", CLEAN_CSV),
    "windows line ends": CLEAN_CSV.replace("\n", "\r\n"),
    "old mac line ends": CLEAN_CSV.replace("\n", "\r"),
    "decimal commas": format_rows(";").replace(".", ","),
    "quoted decimal commas": format_rows(format_cell=lambda value: f'"{value}"').replace(".", ","),
    "grouped thousands": format_rows(
        ";", format_cell=lambda value: f"{value:,}" if isinstance(value, int) else str(value)
    ),
    "tabs": format_rows("\t"),
    "bars": format_rows("|"),
    "aligned by spaces": format_rows(
        format_cell=lambda value: (f'"{value}"' if value == "New York" else str(value)).rjust(12),
        separator="",
    ),
    "spaces round cells": format_rows(" , "),
    "title": "Survey, second wave\n\n" + CLEAN_CSV,
    "padded title": "Survey,,,\n,,,\n" + CLEAN_CSV,
    "export details": "Exported,2024-05-01\nRows,12\n\n" + CLEAN_CSV,
    "many export details": "".join(f"Setting {index},on\n" for index in range(11)) + "\n" + CLEAN_CSV,
    "comments": "# one, two\n" * 30 + CLEAN_CSV,
    "a long address as title": "http://" + "a." * 9000 + "\n" + CLEAN_CSV,
    "separator line": "sep=;\n" + format_rows(";"),
    "group names": "Body,,Other,\n" + CLEAN_CSV,
    "units row": f"{HEADER}\ncm,g,,\n{BODY}",
    "empty rows": CLEAN_CSV.replace("a\n", "a\n\n , ,,\n"),
    "trailing separators": CLEAN_CSV.replace("\n", ",\n"),
    "hundreds of trailing separators": CLEAN_CSV.replace("\n", "," * 400 + "\n"),
    "repeated header": format_rows(rows=[NAMES, *ROWS[:6], NAMES, *ROWS[6:]]),
    "totals and source": CLEAN_CSV + "Total,13242,,\n\nSource: a survey\n",
    "row names from R": format_rows(rows=[NAMES] + [[number, *row] for number, row in enumerate(ROWS, 1)]),
    "markdown": "".join(
        f"| {line} |\n" for line in format_rows(" | ", [NAMES, ["---"] * 4, *ROWS]).splitlines()
    ),
    "xlsx": make_workbook({"Data": [NAMES, *ROWS]}),
    "xlsx with margins": make_workbook({"Cover": [["About"]], "Data": [["Survey"], [], NAMES, *ROWS]}, 3, 2),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_the_clean_table(variant):
    result = read_content(FILE_VARIANTS[variant])
    assert result.table == read_content(CLEAN_CSV).table, result.problem
    assert read_content(FILE_VARIANTS[variant], **vars(result.choices)) == result


def test_non_latin_labels_are_preserved():
    assert read_content(CLEAN_CSV.replace(",a\n", ",猫\n").replace(",b\n", ",пёс\n")).table.classes == (
        "пёс",
        "猫",
    )


def test_skipped_lines_are_reported():
    assert read_content("\nSurvey\n" + CLEAN_CSV + "Total,1,,\n").notes() == [
        "Skipped 1 line above the table (line 2: “Survey”).",
        "Skipped 1 line below the table (line 16: “Total 1”).",
    ]


@pytest.mark.parametrize("first_cells", ["1.5,900", "NA,900", "oops,900", ","])
def test_a_file_without_a_header_keeps_its_first_row(first_cells):
    result = read_content(BODY.replace("1.5,900", first_cells))
    assert (result.choices.header, result.rows_read, result.table.target) == ("no", 12, "Column 4")


@pytest.mark.parametrize("header", ["0,1,2,3", "2019,2020,town,class", "a,a,,b", "inf,unem,town,kind"])
def test_unusual_names_are_a_header(header):
    result = read_content(f"{header}\n{BODY}")
    assert result.table.X.tolist() == read_content(CLEAN_CSV).table.X.tolist()
    assert len({column.name for column in result.columns}) == 4


def test_a_text_table_is_read_with_and_without_a_header():
    assert read_content(format_rows(rows=[row[2:] for row in [NAMES, *ROWS]])).table.target == "kind"
    assert read_content(format_rows(rows=[row[2:] for row in ROWS])).rows_read == 12


def test_header_and_separator_can_be_overridden():
    assert read_content(BODY, header="yes").table.feature_names == ("1.5", "900", "Malmö")
    assert read_content(CLEAN_CSV, header="no").rows_read == 13
    assert "Only one column" in read_content(CLEAN_CSV, separator="tab").problem


@pytest.mark.parametrize(
    ("cells", "expected_message"), [("1,75,1085", "has 5 cells"), ("1085", "has 3 cells")]
)
def test_a_ragged_row_is_reported_with_its_line(cells, expected_message):
    result = read_content(CLEAN_CSV.replace("1.75,1085", cells))
    assert result.table is None
    assert result.problem.startswith("Line 3 ") and expected_message in result.problem


def test_unquoted_decimal_commas_between_commas_are_refused():
    assert "Line 2 " in read_content(CLEAN_CSV.replace(".", ",")).problem


def test_an_unclosed_quote_does_not_merge_rows():
    with pytest.raises(InputError, match="Line 4 has a quotation mark"):
        read_content(CLEAN_CSV.replace("Lima", '"Lima'))
    assert read_content(CLEAN_CSV.replace("New York", '"New\nYork"')).table == read_content(CLEAN_CSV).table


def test_a_sheet_is_selected_automatically_or_by_name():
    content = make_workbook({"Blank": [], "First": [NAMES, *ROWS], "Second": [NAMES, *ROWS[:9]]})
    assert (read_content(content).choices.sheet, read_content(content).sheets) == (
        "First",
        ("Blank", "First", "Second"),
    )
    assert read_content(content, sheet="Second").rows_read == 9
    assert "empty" in read_content(content, sheet="Blank").problem
    with pytest.raises(InputError, match="no sheet “Third”"):
        read_content(content, sheet="Third")


def test_sheet_rows_are_numbered_as_in_the_spreadsheet():
    content = make_workbook({"Data": [NAMES, *ROWS, ["oops", 1, "Lima", "a"]]}, row_offset=3, column_offset=1)
    assert "“oops” in row 17" in read_content(content).notes()[0]


def make_zip_archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("table.csv", CLEAN_CSV)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "a picture"),
        (b'[{"size": 1, "kind": 2}]', "JSON"),
        (make_zip_archive(), "another kind of archive"),
        (FILE_VARIANTS["xlsx"][:-200], "damaged"),
    ],
    ids=["no bytes", "blank", "picture", "json", "zip", "cut xlsx"],
)
def test_content_that_is_not_a_table_is_rejected(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_content(content)


@pytest.mark.parametrize("variant", ["title", "xlsx"])
def test_limits_are_exact(variant):
    content = FILE_VARIANTS[variant] if variant == "xlsx" else FILE_VARIANTS[variant].encode()
    assert read_bytes(content, "", limits=Limits(rows=12, columns=4)).table == read_content(CLEAN_CSV).table
    for limits, expected_message in (
        (Limits(rows=11), "11 rows"),
        (Limits(columns=3), "4 columns"),
        (Limits(1e-4), "MB"),
    ):
        with pytest.raises(InputError, match=expected_message):
            read_bytes(content, "", limits=limits)


def test_a_workbook_is_measured_before_it_is_loaded():
    with pytest.raises(InputError, match="unpacks to more"):
        read_bytes(FILE_VARIANTS["xlsx"], "", limits=Limits(unpacked_megabytes=0.001))
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    content = io.BytesIO()
    workbook.save(content)
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read_content(content.getvalue())


def test_read_table_accepts_paths(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_bytes(CLEAN_CSV.encode())
    assert (read_table(path).name, read_table(str(path)).table) == (
        "survey.csv",
        read_content(CLEAN_CSV).table,
    )
    with pytest.raises(InputError, match="no column “size”"):
        read_table(path, Choices(target="size"))
    with pytest.raises(InputError, match=r"Cannot open .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


ARFF = """% made up
@RELATION 'a survey'
@attribute 'leaf size' numeric
@attribute ward {1,2,10}
@attribute town {'New York', 'St. John\\'s, NL'}
@attribute class {no,yes}

@DATA
""" + "".join(
    f"{index / 4 if index else '?'}, {[1, 2, 10][index % 3]},{town},{['no', 'yes'][index // 6]}\n"
    "% a comment\n"
    for index, town in enumerate(["'New York'", "'St. John\\'s, NL'"] * 6)
)


def test_arff_gives_names_and_nominal_types():
    table = read_content(ARFF).table
    assert (table.feature_names, table.target) == (("leaf size", "ward", "town"), "class")
    assert table.levels == ((), ("1", "10", "2"), ("New York", "St. John's, NL"))
    assert table.features[1].is_nominal and table.y.tolist() == [0] * 6 + [1] * 6
    np.testing.assert_array_equal(table.X[:3], [[np.nan, 0, 0], [0.25, 2, 1], [0.5, 1, 0]])


@pytest.mark.parametrize(
    "row",
    [
        "1,2,'New York',no,",
        "1\t2\t'New York'\tno",
        "1 2  'New York' no",
        '1, 2, "New York", no',
        "1,'2',\"New York\",no",
    ],
)
def test_arff_accepts_each_delimiter_and_quote(row):
    assert read_content(ARFF + row).table == read_content(ARFF + "1,2,'New York',no").table


@pytest.mark.parametrize(
    ("row", "expected_message"), [("{0 1, 3 yes}", "Line 33 is in sparse"), ("1,2", "has 2 cells")]
)
def test_an_invalid_arff_row_is_reported(row, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_content(ARFF + row)


@pytest.mark.parametrize(
    ("line", "separator", "first_cells"),
    [
        ("{index},5;2,5", "semicolon", ("0,5", "2,5")),
        ("{index},5 2,5", "space", ("0,5", "2,5")),
        ("{index}\tSmith, Jo Ann\ta", "tab", ("0", "Smith, Jo Ann", "a")),
        ("{index},Drama|Crime,a", "comma", ("0", "Drama|Crime", "a")),
        ('{index},"a;b;c;d"', "comma", ("0", "a;b;c;d")),
        ("{index}, 2, New York", "comma", ("0", "2", "New York")),
        ("2024-01-31 10:00:00,{index}", "comma", ("2024-01-31 10:00:00", "0")),
        ("{index},'Smith, Jo','a'", "comma", ("0", "Smith, Jo", "a")),
        ("{index},'t Hooft,O'Neil", "comma", ("0", "'t Hooft", "O'Neil")),
        ("{index}   2\t a", "space", ("0", "2", "a")),
        ("{index};1,250;2,500;3,750", "semicolon", ("0", "1,250", "2,500", "3,750")),
    ],
)
def test_the_separator_is_found_among_others_without_a_header(line, separator, first_cells):
    result = read_content("\n".join(line.format(index=index) for index in range(12)))
    assert (result.choices.separator, result.preview[0]) == (separator, first_cells)


def test_a_wide_table_is_read_exactly():
    values = np.random.default_rng(0).normal(size=(10, 2499))
    frame = pd.DataFrame(values).add_prefix("gene").assign(tumour=["a", "b"] * 5)
    table = read_content(frame.to_csv(index=False)).table
    assert table.target == "tumour" and np.array_equal(table.X, values)


@pytest.mark.slow
def test_libraries_are_imported_when_a_file_needs_them():
    script = (
        "import sys, ensemble_lab.reading as reading; print('chardet' in sys.modules);"
        "reading.read_bytes(b'1,2', 'a'); print('python_calamine' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]
