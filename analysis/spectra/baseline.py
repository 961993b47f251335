"""Step 3: a spline through local minima."""

from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from analysis.checks import Floats


def find_baseline(intensity: Floats, widths: Floats, window: float) -> Floats:
    """Return a spline through both ends and the lowest point of every `window` peak widths.

    `widths` is the peak width at each point. The spline is monotone between knots, so it cannot overshoot.
    """
    points = len(intensity)
    if points < 2:
        return intensity
    cumulative_widths = np.cumsum(1 / widths)
    count = max(round(cumulative_widths[-1] / window), 1)
    inner = np.searchsorted(cumulative_widths, np.linspace(0, cumulative_widths[-1], count + 1)[1:-1])
    windows = list(pairwise(np.unique([0, *inner, points]).tolist()))
    knots, baseline = np.array([0, points - 1]), np.zeros(points)
    # On a slope the lowest points lie at the windows' edges, and a spline through them alone cuts into the
    # spectrum between. The second pass adds the points that lie deepest under the first spline.
    for _ in range(2):
        residual = intensity - baseline
        knots = np.union1d(knots, [start + residual[start:stop].argmin() for start, stop in windows])
        baseline = PchipInterpolator(knots, intensity[knots])(np.arange(points, dtype=float))
    return baseline
