"""Study preparation: the study's size, sampling from a cohort, plate layouts, shipments and assay precision.

Each part is a package with one module for each of those features. `documents`, `computations` and
`presenters` do not import Django.
"""
