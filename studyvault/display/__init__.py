"""One description of a document, which pages, the terminal and every report format render."""

from studyvault.display.blocks import Block, Chart, Paragraph, Section, Table, Tone

__all__ = ["Block", "Chart", "Paragraph", "Section", "Table", "Tone"]
