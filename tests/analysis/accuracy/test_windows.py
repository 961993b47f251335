import numpy as np

from analysis import sensitivity_by_time
from tests.analysis.accuracy.oracles import A, Y


def test_time_windows():
    time = [np.nan] * 5 + [0, 365, 366, np.nan, 2000]
    result = sensitivity_by_time(Y, time, [0, 365, 730, 1000], score=A, call=A >= 6, specificity=0.8, rng=1)
    first, second, third = result.windows
    assert (first.cases, second.cases, third.cases, result.cases_left_out) == (2, 1, 0, 2)
    assert (first.auc.auc, first.called.estimate, first.at_specificity.sensitivity) == (0.8, 0.5, 1)
    assert (second.auc.auc, second.auc.ci, third.auc) == (1, None, None)
    assert "no cases" in third.reason
