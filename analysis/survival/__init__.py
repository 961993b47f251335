"""Survival outcomes (Chen 2009). A higher score means an earlier event.

Only `estimator` loads scikit-learn, and numba is loaded by the first computation that needs it.
"""
