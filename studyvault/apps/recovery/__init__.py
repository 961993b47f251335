"""Surviving the loss of a site: accounts of what a restore lost, planned moves, and the copy of the keys."""
