"""Interim looks: the signed decision for each team, and the release of its next tranche."""
