"""Reads and writes users' tables. Every upload and every command goes through `read_table`."""

from studyvault.records.read_options import ReadOptions
from studyvault.tables.reader import read_table
from studyvault.tables.sheet_choice import SheetChoiceError
from studyvault.tables.table import Table
from studyvault.tables.writers import write_csv, write_xlsx

__all__ = ["ReadOptions", "SheetChoiceError", "Table", "read_table", "write_csv", "write_xlsx"]
