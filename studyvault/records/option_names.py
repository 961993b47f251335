"""How messages name an option: by the label of its field on a page, which the commands replace with its flag."""

import re

from studyvault.records.read_options import ReadOptions

_LABELS = {name: str(field.title) for name, field in ReadOptions.model_fields.items()} | {
    "id": "ID column",
    "case": "Value that means case",
    "control": "Value that means control",
    "samples": "Samples sheet",
    "samples_sheet": "Worksheet of the samples sheet",
    "batch": "Batch column",
    "run_order": "Run order column",
    "exclude": "Columns to leave out",
    "include": "Columns to keep",
    "quantity": "Quantity",
    "replicates": "Undeclared replicates",
}
# In a study, these are set on another page than the one that shows the message.
_PHRASES = {name: f"the option “{label}”" for name, label in _LABELS.items()} | {
    "assay_type": "the plan's “Assay type”",
    "implausible": "the plan's “Implausible m/z ranges”",
    "blank": "the plan's “Implausible features”",
    "covariate": "the manifest's role “covariate”",
    "subject": "the manifest's “Subject”",
    "matched_set": "the manifest's role “matched set”, in a released column",
}
_SINGULAR_NAMES = {
    "missing_values": "missing_value",
    "measured_values": "measured_value",
}


def format_option(name: str) -> str:
    """Such as: the option “Decimal mark”."""
    return _PHRASES[name]


def format_flag(name: str) -> str:
    return "--" + _SINGULAR_NAMES.get(name, name).replace("_", "-")


def replace_labels_with_flags(message: str) -> str:
    """Rewrite each result of `format_option` in `message` for the command line."""
    flags = {format_option(name): format_flag(name) for name in _PHRASES}
    return re.sub("|".join(map(re.escape, flags)), lambda match: flags[match[0]], message)
