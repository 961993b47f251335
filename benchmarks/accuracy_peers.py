"""Runs in .venv-bench. Reads a task a line, and prints the peer's seconds and answer."""

import json
import sys
from time import perf_counter

import numpy as np
import rapidstats
import scors

for task in sys.stdin:
    labels, score, _ = np.fromfile(sys.argv[1]).reshape(3, -1)
    outcome = labels.astype(bool)
    start = perf_counter()
    if task.strip() == "auc":
        answer = scors.roc_auc(outcome, score)
    else:
        answer = rapidstats.Bootstrap(iterations=2000, seed=1).roc_auc(outcome, score)[::2]
    print(json.dumps([perf_counter() - start, answer]), flush=True)
