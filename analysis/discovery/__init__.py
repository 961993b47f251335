"""Feature selection, classifiers, and held-out estimates of their accuracy (Rajalahti 2009, Harbron 2006).

Only `estimators`, `feature_selectors` and `estimator_base` load scikit-learn. Scoring with a fitted model, in
`scorers`, needs numpy alone.
"""
