"""The leak check, which flags columns that would reveal outcomes to blinded investigators."""

from studyvault.protocol.leaks.check import check_columns, check_release, find_leaks, find_missing_count_leaks

__all__ = ["check_columns", "check_release", "find_leaks", "find_missing_count_leaks"]
