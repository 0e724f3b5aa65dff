"""Read the records of a CSV, TSV or TXT file."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial

import chardet

from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.dialect import DELIMITERS, detect_dialect
from ensemble_lab.reading.formats.records import Records, Row, collect_records
from ensemble_lab.reading.options import Limits, Separator

# With more code pages to choose from, chardet mistakes the few accents of a numeric table for another script.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_JSON_OR_MARKUP = re.compile(r'\s*(?:\[\s*[{\[]|\{\s*"|<\?xml|<!doctype|<html)', re.IGNORECASE)


def decode_text(content: bytes) -> tuple[str, tuple[str, ...]]:
    """Return the decoded text, and a message if the encoding is uncertain."""
    detection = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content))
    encoding = detection["encoding"]
    if encoding is None:
        is_image = str(detection["mime_type"]).startswith("image/")
        description = "a picture" if is_image else "neither text nor xlsx"
        raise InputError(f"This file is {description}. Choose a table saved as CSV, TSV, TXT, ARFF or xlsx.")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(
            "This file is not text in UTF-8, UTF-16 or Windows-1252. Save the table as CSV UTF-8."
        ) from None
    # Remove NUL padding, and the byte order marks inside concatenated files.
    text = text.replace("\0", "").replace("\ufeff", "")
    if encoding == "Windows-1252" and not text.isascii():
        return text, ("Read as Windows-1252. If letters look wrong, save the file as CSV UTF-8.",)
    return text, ()


def read_delimited(text: str, separator: Separator, limits: Limits) -> tuple[Records, Separator]:
    """Return the records and the separator, which is detected if `separator` is "auto"."""
    if _JSON_OR_MARKUP.match(text):
        raise InputError("This file is JSON, XML or a web page. Save the table as CSV or xlsx.")
    separator, quote = detect_dialect(text, separator)
    lines = io.StringIO(text, newline=None).readlines()
    if separator == "space":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    make_reader = partial(csv.reader, delimiter=DELIMITERS[separator], quotechar=quote, skipinitialspace=True)
    multiline_starts = []

    def iterate_rows() -> Iterator[tuple[int, Row]]:
        reader = make_reader(lines)
        line_number = 1
        try:
            for row in reader:
                if reader.line_num > line_number:
                    # Strict parsing tells a multiline cell from an unclosed quote. It is limited to such
                    # rows, because it also rejects harmless spaces after a closing quote.
                    next(make_reader(lines[line_number - 1 : reader.line_num], strict=True))
                    multiline_starts.append(line_number)
                yield line_number, row
                line_number = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"Line {line_number} has a quotation mark ({quote}) that is not closed, or a cell of more "
                f"than {csv.field_size_limit():,} characters. Correct that line."
            ) from None

    records = collect_records(iterate_rows(), "line", limits)
    if multiline_starts:  # two ditto marks also parse as a multiline cell, which merges their rows
        records.messages.append(
            f"Read a quoted cell that runs on past line {multiline_starts[0]} as one cell."
        )
    return records, separator
