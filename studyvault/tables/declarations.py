"""What a file's format declares about its columns, so that nothing has to infer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from studyvault.errors import Refusal
from studyvault.tables.formatting import quote_text
from studyvault.tables.labels import normalize_label

DeclaredRole = Literal["id", "feature", "batch", "run_order", "annotation", "bookkeeping"]
"""An annotation describes the specimen, as an outcome or an age does. Bookkeeping describes the run or the record."""


@dataclass(frozen=True)
class Declarations:
    """Empty for plain text and workbooks. The keys are names in `Table.columns`."""

    file_format: str = ""
    """Such as "SomaScan ADAT". If `roles` has an ID, the table has one row a specimen."""
    roles: Mapping[str, DeclaredRole] = field(default_factory=dict)
    """If any column is declared a feature, all features are."""
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each coded column, the label of each code. The cells hold the codes."""

    def apply_labels(self, column: str, cells: list[str]) -> list[str]:
        """`cells`, with each code replaced by its label."""
        labels = self.value_labels.get(column)
        return [labels.get(cell, cell) for cell in cells] if labels else cells

    def resolve_labels(self, column: str, values: Sequence[str]) -> list[str]:
        """The label of each of `values`, which a user may give as codes or as labels."""
        labels = {normalize_label(code): label for code, label in self.value_labels.get(column, {}).items()}
        label_keys = set(map(normalize_label, labels.values()))
        for value in values:
            key = normalize_label(value)
            if key in labels and key in label_keys and normalize_label(labels[key]) != key:
                code = next(code for code, label in labels.items() if normalize_label(label) == key)
                raise Refusal(
                    f"In the column {quote_text(column)}, {quote_text(value)} is both the code for "
                    f"{quote_text(labels[key])} and the label of the code {code}. Change the value labels.",
                    code="ambiguous_value_label",
                    column=column,
                    value=value,
                )
        return [labels.get(normalize_label(value), value) for value in values]
