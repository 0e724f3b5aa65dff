"""Read the records of one sheet of an xlsx workbook."""

import io
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ensemble_lab.datasets.table import MIN_ROWS
from ensemble_lab.exceptions import InputError
from ensemble_lab.reading.formats.records import Records, collect_records
from ensemble_lab.reading.formats.workbook_size import check_workbook_size
from ensemble_lab.reading.options import Limits
from ensemble_lab.utils.formatting import format_list, quote_text


def read_workbook(
    content: bytes, sheet_name: str | None, limits: Limits
) -> tuple[Records, str, tuple[str, ...]]:
    """Return the records, the name of their sheet, and the names of all sheets."""
    try:
        check_workbook_size(content, limits)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            entries = [entry for entry in workbook.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
            names = tuple(entry.name for entry in entries)
            visible_names = tuple(
                entry.name for entry in entries if entry.visible == SheetVisibleEnum.Visible
            )
            if sheet_name is not None and sheet_name not in names:
                raise InputError(
                    f"There is no sheet {quote_text(sheet_name)}. The workbook has {format_list(names)}."
                )
            candidates = (visible_names or names) if sheet_name is None else (sheet_name,)
            sheet = _select_sheet(workbook, candidates)
            records = _read_sheet(sheet, limits)
    except InputError:
        raise
    except Exception as error:  # the errors of zipfile, zlib and calamine share no narrower base class
        raise InputError(
            "This file is a damaged workbook or another kind of archive. Save the table as xlsx or CSV."
        ) from error
    if len(names) > 1:
        records.messages.append(f"Read the sheet {quote_text(sheet.name)}, one of {len(names)}.")
    return records, sheet.name, names


def _select_sheet(workbook: CalamineWorkbook, names: tuple[str, ...]) -> CalamineSheet:
    """Return the first sheet that is large enough for a dataset, or else the one with the most rows."""
    tallest_sheet = None
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height >= MIN_ROWS and sheet.width >= 2:
            return sheet
        if tallest_sheet is None or sheet.height > tallest_sheet.height:
            tallest_sheet = sheet
    if tallest_sheet is None:
        raise InputError("The workbook has no sheet of cells. Choose a file that holds a table.")
    return tallest_sheet


def _read_sheet(sheet: CalamineSheet, limits: Limits) -> Records:
    if sheet.start is None:
        return Records("row")
    rows = islice(enumerate(sheet.iter_rows(), start=1), sheet.start[0], None)
    numbered_rows = ((row_number, list(map(_format_cell, row))) for row_number, row in rows)
    return collect_records(numbered_rows, "row", limits)


def _format_cell(value: object) -> str:
    """Return the cell's text as a spreadsheet writes it to CSV."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).upper() if isinstance(value, bool) else str(value)
