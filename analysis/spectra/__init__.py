"""From raw time-of-flight spectra to peak areas (Chen 2009).

Only `estimator` loads scikit-learn, and nothing here loads numba, so a page can show a spectrum's stages.
"""
