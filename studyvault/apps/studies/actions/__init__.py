"""Writes. Each action checks, changes and appends its ledger entry in one transaction."""
