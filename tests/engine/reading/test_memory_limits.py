"""Small files that would expand to gigabytes are refused within a memory limit."""

import io
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from ensemble_lab.reading import read_bytes

COLUMN_NAMES = [f"c{index}" for index in range(2500)]
NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
SCRIPT = """
import resource, sys, time
import ensemble_lab.reading.formats.workbook
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading import read_table

with open("/proc/self/statm") as status:
    limit = int(status.read().split()[0]) * resource.getpagesize() + 500 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        read_table(path)
    except InputError as error:
        print(time.process_time() - start, error, flush=True)
"""


def make_workbook(rows, strings=(), attributes=""):
    """Return an xlsx file with the XML `rows` and the shared `strings`."""
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "text"
    template = io.BytesIO()
    workbook.save(template)
    items = "".join(f"<si><t>{text}</t></si>" for text in strings)
    with zipfile.ZipFile(template) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet {NAMESPACE}><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst {NAMESPACE} {attributes}>{items}</sst>"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def make_rows(row_count, cell):
    return "".join(
        f'<row r="{row}"><c r="A{row}"><v>{row % 7}</v></c><c r="B{row}" {cell}</c></row>'
        for row in range(1, row_count + 1)
    )


def make_oversized_files():
    """Yield each file's content and part of its expected error message."""
    short_rows, long_string = "1,2\n" * 99_000, ["x" * 32_000]
    yield (",".join(COLUMN_NAMES) + "\n" + short_rows).encode(), "2,500 columns wide"
    yield (("1," * 2499 + "1\n") * 201 + short_rows).encode(), "2,500 columns wide"
    yield (
        ("a,b" + "," * 2498 + "\n" + ("1,2" + "," * 2498 + "\n") * 300 + short_rows).encode(),
        "columns wide",
    )
    attributes = "".join(f"@attribute {name} numeric\n" for name in COLUMN_NAMES)
    yield f"@relation r\n{attributes}@data\n{short_rows}".encode(), "has 2 cells"
    yield (f"@relation r\n{attributes}@data\n" + "{0 1}\n" * 99_000).encode(), "sparse ARFF"
    yield make_workbook(make_rows(90_000, 't="s"><v>0</v>'), long_string), "unpacks to more"
    yield make_workbook(make_rows(90_000, "t = 's'><f>1</f><v>0</v>"), long_string), "unpacks to more"
    wide_row = "<row>" + "<c><v>1</v></c>" * 2500 + "</row>"
    yield make_workbook(wide_row + "<row><c><v>1</v></c></row>" * 90_000), "as far out"
    yield make_workbook(wide_row + '<row r="1000000"><c><v>1</v></c></row>'), "as far out"
    yield make_workbook(make_rows(3, 't="s"><v>0</v>'), ["x"], 'uniqueCount="4000000000"'), "3 rows"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS and /proc need Linux")
def test_oversized_files_are_refused_quickly_within_a_memory_limit(tmp_path):
    expected_messages = {}
    for index, (content, expected_message) in enumerate(make_oversized_files()):
        path = tmp_path / str(index)
        path.write_bytes(content)
        expected_messages[path] = expected_message
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, *expected_messages], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for line, expected_message in zip(result.stdout.splitlines(), expected_messages.values(), strict=True):
        assert expected_message in line and float(line.split()[0]) < 5, line


def test_a_long_shared_string_counts_only_where_it_is_used():
    rows = make_rows(5_000, 't="s"><v>1</v>')
    assert read_bytes(make_workbook(rows, ["x" * 32_000, "short"]), "sample").rows_read == 5_000


def test_cells_without_addresses_are_read():
    rows = "".join(f"<row><c><v>{row}.5</v></c><c><v>{row % 2}</v></c></row>" for row in range(3_000))
    assert read_bytes(make_workbook(rows), "sample").table.X.shape == (3_000, 1)
