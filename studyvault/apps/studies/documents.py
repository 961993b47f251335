"""The content of the sealed files that only this app writes."""

from studyvault.display import Section
from studyvault.records.base import Document


class Preview(Document):
    """What a proposal's page shows, so that the page never has to open a large file."""

    sections: list[Section]


class DisclosureRequest(Document):
    """The specimen pseudonyms of an emergency unblinding."""

    specimens: list[str]


class Rejection(Document):
    """Why the person called `name` withdrew another's proposal."""

    name: str
    reason: str


class MethodChanges(Document):
    """One sentence for each verdict or primary figure that `method_version` changes in a stored result."""

    method_version: int
    changes: list[str]
