"""The workbench's job handlers."""
