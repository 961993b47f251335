"""Diagnostic accuracy. A higher score means case, and direction is never inferred from outcomes.

`outcome` is true for a case. Scores must be finite: leave failed assays out first, or rank them with
`worst_case`. `subject` labels the rows that come from one person. A figure that cannot be computed is
None, with a `reason`; a function of scores that is given only one class raises `NotEstimable`.
"""
