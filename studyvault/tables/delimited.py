"""Reads the rows of CSV, TSV and other delimited text."""

import codecs
import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from studyvault.errors import BadInput, Problem, Refusal
from studyvault.tables import limits
from studyvault.tables.cells import CELL_SEPARATOR
from studyvault.tables.formatting import format_option, quote_text
from studyvault.tables.grid import PlainLines
from studyvault.tables.numbers import is_number
from studyvault.tables.writers import unescape_formulas

SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "spaces"}
_ENCODINGS_BY_BOM = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}
# Exports write ="007" so that Excel keeps the leading zeros.
_TEXT_FORMULA = re.compile(r'(?<![^\0])="([^"\0]*)"(?![^\0])')
# ADAT files and GEO series matrices, whose blocks differ in width.
_TAB_DELIMITED_FORMAT = re.compile(r"\^HEADER|!Checksum|!Series_")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 2_000_000
_BLOCK_CHARACTERS = 1 << 17


class DelimitedReader:
    """Detects the encoding and the separator on construction. `on_progress` receives the bytes read so far."""

    def __init__(self, stream: IO[bytes], encoding: str | None, on_progress: Callable[[int], None]) -> None:
        head = stream.read(16)
        stream.seek(0)
        if b"##BLOCKS=" in head.replace(b"\0", b""):
            raise Refusal(
                "The file is a plate reader's dump, not a table: it holds blocks of wells, standards and "
                "formulas, each with its own columns. Export the results with one row a specimen.",
                code="plate_reader_dump",
            )
        self.encoding = next(
            (name for boms, name in _ENCODINGS_BY_BOM.items() if head.startswith(boms)), encoding or "utf-8"
        )
        self._blocks = self._iter_blocks(stream, on_progress)
        self._pending_lines: deque[str] = deque()
        sample: list[str] = []
        sample_size = 0
        for line in self._iter_lines():
            sample.append(line)
            sample_size += len(line)
            if len(sample) >= _SAMPLE_LINES or sample_size > _SAMPLE_CHARACTERS:
                break
        declaration = re.fullmatch(r'"?sep=(.)"?\s*', sample[0]) if sample else None
        if declaration and declaration[1] in SEPARATOR_NAMES:
            self.separator, sample[0] = declaration[1], "\n"
        elif sample and _TAB_DELIMITED_FORMAT.match(sample[0]) and "\t" in "".join(sample[:3]):
            self.separator = "\t"
        else:
            self.separator = _detect_separator([line for line in sample if line.strip()])
        # R's write.table starts each row with a row name, for which the header has no cell.
        self.may_have_row_names = self.separator in "\t " or all(
            line.startswith('"') for line in sample if line.strip()
        )
        self.first_line = next(filter(str.strip, sample), "")
        self._blocks = chain(["".join([*sample, *self._pending_lines])], self._blocks)
        self._pending_lines.clear()

    def iter_row_batches(self) -> Iterator[list[str] | PlainLines]:
        """A row in a list is its cells joined by `CELL_SEPARATOR`. A line break in a quoted cell starts no row."""
        row_count = 0
        for block in self._blocks:
            unquoted = None if self.separator == " " else _strip_redundant_quotes(block, self.separator)
            if unquoted is not None and "'" not in unquoted:
                text = unquoted if unquoted.endswith("\n") else unquoted + "\n"
                row_count += text.count("\n")
                yield PlainLines(text, self.separator)
                continue
            self._pending_lines.extend(io.StringIO(block))
            rows = []
            while self._pending_lines:
                row_count += 1
                row = self._parse_row(self._pending_lines.popleft(), row_count)
                rows.append(unescape_formulas(row) if "'" in row else row)
            yield rows

    def _iter_blocks(self, stream: IO[bytes], on_progress: Callable[[int], None]) -> Iterator[str]:
        """Decoded blocks of whole lines."""
        advice = f"Save it as “CSV UTF-8”, or name its encoding, such as windows-1252, with {format_option('encoding')}."
        try:
            text = io.TextIOWrapper(stream, self.encoding)
        except LookupError, ValueError:
            raise Refusal(
                f"{quote_text(self.encoding)} is not a known text encoding. {advice}",
                code="unknown_encoding",
                encoding=self.encoding,
            ) from None
        try:
            while block := text.read(_BLOCK_CHARACTERS) + text.readline(limits.MAX_LINE_LENGTH):
                if CELL_SEPARATOR in block:
                    raise Refusal(
                        f"The file holds NUL bytes, so it is damaged, binary or UTF-16. {advice}",
                        code="nul_bytes",
                    )
                last_line_length = len(block) - block.rfind("\n", 0, -1) - 1
                limits.check_count(last_line_length, limits.MAX_LINE_LENGTH, "characters in one line")
                on_progress(stream.tell())
                yield block
        except UnicodeError:
            raise Refusal(
                f"The file is not {self.encoding.upper()} text. {advice}",
                code="wrong_encoding",
                encoding=self.encoding,
            ) from None
        finally:
            # The wrapper would otherwise close the caller's stream.
            if not stream.closed:
                text.detach()

    def _iter_lines(self) -> Iterator[str]:
        while self._pending_lines or (block := next(self._blocks, "")):
            if not self._pending_lines:
                self._pending_lines.extend(io.StringIO(block))
            yield self._pending_lines.popleft()

    def _parse_row(self, line: str, row_number: int) -> str:
        """Parse the row that starts with `line`, consuming further lines while a quoted cell is open."""
        separator = self.separator
        if separator == " ":
            line = line.strip() + "\n"
        elif '"' not in line:
            return line.removesuffix("\n").replace(separator, CELL_SEPARATOR)
        row_lines = [line]

        def iter_row_lines() -> Iterator[str]:
            yield line
            for next_line in self._iter_lines():
                row_lines.append(next_line)
                yield next_line
            raise csv.Error

        try:
            cells = next(csv.reader(iter_row_lines(), delimiter=separator, skipinitialspace=True))
            if len(row_lines) > 1:
                # Two stray quotation marks must not merge the rows between them into one cell.
                next(csv.reader(row_lines, delimiter=separator, skipinitialspace=True, strict=True))
                if len(cells) > 2 and {part.count(separator) for part in row_lines} == {len(cells) - 1}:
                    raise csv.Error
        except csv.Error:
            raise BadInput(
                [Problem('a quotation mark (") opens a cell and is not closed', row_number)]
            ) from None
        row = CELL_SEPARATOR.join(cells)
        return _TEXT_FORMULA.sub(r"\1", row) if '="' in row else row


def _strip_redundant_quotes(block: str, separator: str) -> str | None:
    """`block` without quotation marks, or None unless each pair wraps a whole cell that needs none, as in R's files."""
    if '"' not in block:
        return block
    parts = block.split('"')
    quoted_text, text = "".join(parts[1::2]), f"\n{block}\n".replace("\n", separator)
    wraps_cells = text.count(f'{separator}"') == text.count(f'"{separator}') == (len(parts) - 1) / 2
    return (
        "".join(parts) if wraps_cells and separator not in quoted_text and "\n" not in quoted_text else None
    )


def _detect_separator(lines: list[str]) -> str:
    """The separator that gives the most `lines` the same number of cells."""
    text = "".join(lines)
    if '"' in text:
        # Replace each quoted cell with a placeholder.
        text = re.sub(r'"(?<![^\n,;|\t ]")(?:[^"]++|"")*+"', "\0", text)
    lines = text.rstrip("\n").split("\n")
    table_lines = [index for index, line in enumerate(lines) if ";" in line or "\t" in line]
    if 2 * len(table_lines) > len(lines):
        # Drop titles and footnotes, whose commas would be counted with decimal commas. Keep a possible header.
        lines = lines[max(0, table_lines[0] - 1) : table_lines[-1] + 1]

    def score_separator(separator: str) -> tuple[int, bool]:
        line_counts = Counter(line.count(separator) for line in lines)
        consistent_line_count = max((line_counts[count] for count in line_counts if count), default=0)
        # A tab beside another separator is padding.
        is_padding = separator == "\t" and re.search(r"\t[,;]|[,;]\t", lines[0][:1000]) is not None
        return consistent_line_count, not is_padding

    # A tie goes to the earlier candidate, because commas also occur inside the cells of the others.
    best = max("\t;|,", key=score_separator)
    if any(best in line for line in lines) and (best == "," or score_separator(best)[0] * 4 > len(lines)):
        return best
    rows = [line.split() for line in lines]
    is_aligned = len({len(row) for row in rows}) == 1 and len(rows[0]) > 2 and is_number(rows[-1][-1])
    return " " if is_aligned or lines[0].startswith("\0 \0") else ","
