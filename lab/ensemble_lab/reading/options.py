"""The reader's options: size limits, and choices that override its inferences."""

from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from ensemble_lab.exceptions import InputError

Task = Literal["auto", "classes", "regression"]
Header = Literal["auto", "yes", "no"]
DecimalMark = Literal["auto", "point", "comma"]
DateOrder = Literal["auto", "day-first", "month-first"]
Unreadable = Literal["auto", "missing"]
Separator = Literal["auto", "comma", "semicolon", "tab", "space", "bar"]

MEGABYTE = 2**20
NO_GROUP = "none"


@dataclass(frozen=True)
class Limits:
    r"""The largest input that the reader accepts. A larger one raises InputError.

    Parameters
    ----------
    megabytes : float, default=10
        The maximum file size.
    rows : int, default=100_000
        The maximum number of data rows.
    columns : int, default=2_500
        The maximum number of columns.
    unpacked_megabytes : float, default=100
        The maximum size of an xlsx file after decompression.

    Examples
    --------
    >>> from ensemble_lab.reading import Limits, read_bytes
    >>> content = b"mass,label\n" + b"1.5,a\n2.5,b\n" * 10
    >>> read_bytes(content, "masses.csv", limits=Limits(rows=10))
    Traceback (most recent call last):
        ...
    ensemble_lab.exceptions.InputError: The table has more than the limit of 10 rows. Use a sample of them.
    """

    megabytes: float = 10
    rows: int = 100_000
    columns: int = 2_500
    unpacked_megabytes: float = 100

    def check_size(self, byte_count: int) -> None:
        if byte_count > self.megabytes * MEGABYTE:
            raise InputError(
                f"The file is larger than the limit of {self.megabytes:g} MB. Keep fewer rows or columns."
            )

    def check_unpacked_size(self, byte_count: int) -> None:
        if byte_count > self.unpacked_megabytes * MEGABYTE:
            raise InputError(
                f"The workbook unpacks to more than the limit of {self.unpacked_megabytes:g} MB. "
                "Save just the table, as CSV."
            )

    def check_rows(self, row_count: int) -> None:
        if row_count > self.rows:
            raise InputError(
                f"The table has more than the limit of {self.rows:,} rows. Use a sample of them."
            )

    def check_columns(self, column_count: int) -> None:
        if column_count > self.columns:
            raise InputError(
                f"The table has {column_count:,} columns, more than the limit of {self.columns:,}. "
                "Delete those you do not need."
            )


@dataclass(frozen=True)
class Choices:
    r"""Options that override the reader's inferences. None and "auto" leave an option to be inferred.

    Parameters
    ----------
    target : str, optional
        The column to predict.
    task : {"auto", "classes", "regression"}, default="auto"
        Whether the target holds class labels or amounts.
    header : {"auto", "yes", "no"}, default="auto"
        Whether the table's first row holds the column names.
    decimal : {"auto", "point", "comma"}, default="auto"
        The decimal mark for a column whose own values do not determine it, such as ``1,250``.
    separator : {"auto", "comma", "semicolon", "tab", "space", "bar"}, default="auto"
        The delimiter of a text file.
    sheet : str, optional
        The sheet of a workbook. By default, the first visible sheet with 8 rows and 2 columns.
    use : tuple of str, default=()
        Columns to use as features although they are left out by default, such as ids.
    leave_out : tuple of str, default=()
        Columns to exclude from the features.
    group : str, optional
        The column that identifies each row's subject. Rows of one subject stay together in a split, and
        so do duplicate rows. "none" disables both kinds of grouping.
    dates : {"auto", "day-first", "month-first"}, default="auto"
        The date order for a column whose own values do not determine it, such as ``01/02/2024``.
    unreadable : {"auto", "missing"}, default="auto"
        With "auto", more than a few unparsable cells among numbers or dates are an error. With "missing",
        they all become missing values.

    Raises
    ------
    InputError
        If an option is not one of its allowed values.

    Examples
    --------
    >>> from ensemble_lab.reading import Choices, read_bytes
    >>> content = b"mass;label\n" + b"1,250;a\n2,500;b\n" * 4
    >>> read_bytes(content, "masses.csv").table is None
    True
    >>> result = read_bytes(content, "masses.csv", Choices(decimal="comma"))
    >>> result.table.X[:2, 0].tolist()
    [1.25, 2.5]
    """

    target: str | None = None
    task: Task = "auto"
    header: Header = "auto"
    decimal: DecimalMark = "auto"
    separator: Separator = "auto"
    sheet: str | None = None
    use: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    group: str | None = None
    dates: DateOrder = "auto"
    unreadable: Unreadable = "auto"

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            allowed = get_args(option.type)
            if get_origin(option.type) is Literal and value not in allowed:
                raise InputError(f"{option.name} must be one of {', '.join(allowed)}, not {value!r}.")
        # Python callers also pass lists, a single name, or a DataFrame's integer labels.
        for key in "use", "leave_out":
            value = getattr(self, key)
            names = (value,) if isinstance(value, str) else tuple(map(str, value))
            object.__setattr__(self, key, names)
        for key in "target", "group":
            value = getattr(self, key)
            if value is not None:
                object.__setattr__(self, key, str(value))
