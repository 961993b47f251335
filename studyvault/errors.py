"""The errors that users see."""

from collections.abc import Iterable
from dataclasses import dataclass


class Refusal(Exception):
    """A request that cannot be met. Its message names the cause and is safe to show to the requester.

    `code` identifies the cause and never changes. `values` are those that the message names.
    """

    # Set once the refusal is in the ledger, so that an enclosing action does not record it again.
    recorded = False

    def __init__(self, message: str, *, code: str, **values: object) -> None:
        super().__init__(message)
        self.code, self.values = code, values


class Forbidden(Refusal):
    """The person's role or exposure does not allow this."""


@dataclass(frozen=True)
class Problem:
    """One fault in a user's file. `row` is the row number that the user sees in their editor."""

    message: str
    row: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        location = [f"row {self.row}"] if self.row is not None else []
        location += [f"column “{self.column}”"] if self.column is not None else []
        return f"{', '.join(location)}: {self.message}" if location else self.message


class BadInput(Refusal):
    """All the problems of a file. The message lists the first `MAX_LISTED_PROBLEMS`."""

    MAX_LISTED_PROBLEMS = 20

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        lines = [str(problem) for problem in self.problems[: self.MAX_LISTED_PROBLEMS]]
        if omitted_count := len(self.problems) - len(lines):
            lines.append(f"and {omitted_count:,} more problems")
        super().__init__("\n".join(lines), code="bad_input", problems=self.problems)
