"""Bound the memory that an xlsx file needs, before calamine loads it."""

import io
import re
import string
import zipfile
from collections import Counter
from xml.parsers import expat

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.options import MEGABYTE, Limits

BYTES_PER_CELL = 16  # less than any filled cell takes in a sheet's XML

_FILLED_CELL_ADDRESS = re.compile(rb"""r=["']([A-Z]{1,3}\d{1,7})["'][^<>/]*>""")
_UNADDRESSED_CELL = re.compile(rb"""<(?:\w+:)?c(?![^<>]*\sr=["'][A-Z]{1,3}\d{1,7}["'])[\s/>]""")
_ROW_NUMBER = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["'](\d+))?""")
_SHARED_STRING_INDEX = re.compile(rb"""t\s*=\s*["']s["'](?:[^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})</)?""")


def check_workbook_size(content: bytes, limits: Limits) -> None:
    """Raise InputError if the XML, the text or a sheet's extent exceeds `limits.unpacked_megabytes`."""
    string_lengths: list[int] = []
    reference_counts: Counter[bytes] = Counter()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive.getinfo("xl/workbook.xml")  # raises KeyError for any other kind of archive
        limits.check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            filename = member.filename.lower()
            if not filename.endswith(".xml"):
                continue
            with archive.open(member) as file:
                xml = file.read(member.file_size)
            if filename.endswith("sharedstrings.xml"):
                string_lengths = _measure_shared_strings(xml)
            else:
                _check_sheet_extent(xml, limits)
                reference_counts.update(_SHARED_STRING_INDEX.findall(xml))

    # Calamine copies a shared string into each cell that uses it. An unparsed index counts as the longest.
    max_length = max(string_lengths, default=0)
    text_size = 0
    for index, count in reference_counts.items():
        is_valid_index = bool(index) and int(index) < len(string_lengths)
        length = string_lengths[int(index)] if is_valid_index else max_length
        text_size += count * length
    limits.check_unpacked_size(text_size)


def _measure_shared_strings(xml: bytes) -> list[int]:
    """Return the length of each shared string."""
    lengths = [0]

    def add_text(text: str) -> None:
        lengths[-1] += len(text)

    def end_element(name: str) -> None:
        if name.rpartition(":")[2] == "si":
            lengths.append(0)

    parser = expat.ParserCreate()
    parser.CharacterDataHandler = add_text
    parser.EndElementHandler = end_element
    parser.Parse(xml, True)
    return lengths


def _check_sheet_extent(xml: bytes, limits: Limits) -> None:
    """Bound the rectangle round the filled cells. Calamine allocates it, and aborts Python on failure."""
    addresses = b" ".join(_FILLED_CELL_ADDRESS.findall(xml)) or b"A1"
    row_labels = set(addresses.translate(None, string.ascii_uppercase.encode()).split())
    column_labels = set(addresses.translate(None, string.digits.encode()).decode().split())
    last_row = max(map(int, row_labels))
    last_column_label = max(column_labels, key=lambda label: (len(label), label))
    last_column = 0
    for letter in last_column_label:
        last_column = 26 * last_column + ord(letter) - ord("A") + 1

    if _UNADDRESSED_CELL.search(xml):
        # A cell or a row without an address follows its predecessor.
        parts = _ROW_NUMBER.split(xml)
        row_numbers, row_contents = parts[1::2], parts[2::2]
        last_numbered_row = max((int(number) for number in row_numbers if number), default=0)
        last_row = max(last_row, last_numbered_row) + row_numbers.count(None)
        last_column += max((len(_UNADDRESSED_CELL.findall(row)) for row in row_contents), default=0)
        last_column_label = f"{last_column:,}"

    if last_row * last_column * BYTES_PER_CELL > limits.unpacked_megabytes * MEGABYTE:
        raise InputError(
            f"A sheet has cells as far out as column {last_column_label} and row {last_row:,}, which is past "
            "the limit. Delete stray cells, or save just the table as CSV."
        )
