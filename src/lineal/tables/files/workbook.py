"""One sheet of an Excel workbook, to a grid of cells."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from lineal.tables import limits
from lineal.tables.names import match_names
from lineal.tables.notes import Notes, listing, quote


def sheet_grid(data: bytes, sheet: str | None, notes: Notes) -> pl.DataFrame:
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        book = fastexcel.read_excel(data)
        name = _choose_sheet(book, sheet, notes)
        text, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float")
        )
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(
            f"This is not a readable Excel workbook ({cause}). If it is a zip, unpack it."
        ) from None
    return pl.DataFrame(list(map(_with_all_digits, text, numbers)))


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it gives it as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _choose_sheet(book: fastexcel.ExcelReader, sheet: str | None, notes: Notes) -> str:
    names = book.sheet_names
    if sheet is not None:
        positions = {str(index + 1): name for index, name in enumerate(names)}
        if name := match_names([sheet], names).get(sheet) or positions.get(sheet):
            return name
        raise ValueError(f"--sheet: there is no sheet {quote(sheet)}, only {listing(names, 15)}.")
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None) for name in names)
    largest = max(sheets, key=lambda each: (each.visible == "visible", each.height * each.width))
    notes.decide(f"sheet {quote(largest.name)}, the largest of {listing(names)}", "--sheet")
    return largest.name


def _check_size(data: bytes) -> None:
    """The reader fills a sheet's whole used range, however few of its cells hold anything."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.UNPACKED_BYTES.check(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            with archive.open(member) as xml:
                used = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4_096))
            if used:
                columns = sum(26**i * (letter - 64) for i, letter in enumerate(used[1][::-1]))
                limits.SHEET_CELLS.check(columns * int(used[2]), "Delete the stray far cells.")
