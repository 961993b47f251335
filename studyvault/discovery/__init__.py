"""Fit a model from a recipe and measurements, freeze it, and apply it to new specimens. Django-free.

The entry points are `fitting.fit`, `survival.fit_survival` and `applying.apply`, and `presenters` renders
their reports. Importing them loads neither numba nor scikit-learn; only a fit does.
"""
