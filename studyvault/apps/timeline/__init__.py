"""One page for staff and auditors: who knew what and when, and whether the record verifies."""
