"""A link to one of a study's pages, for its tabs and to-do lists."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PageLink:
    """`page` is the URL name of one of a study's pages, and `subject` is the ID in its URL, if it has one.

    `signature` names the signature that a task leads to, unless it is a proposal's. Its signer is notified.
    """

    text: str
    page: str
    subject: str = ""
    signature: str = ""
