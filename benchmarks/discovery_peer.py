"""Runs in .venv-bench. Reads a task a line, and prints ikpls's seconds and its fitted values."""

import json
import sys
from time import perf_counter

import numpy as np
from ikpls.numpy import PLS

data = np.load(sys.argv[1])
x, y = data["x"], data["y"]
for _ in sys.stdin:
    start = perf_counter()
    model = PLS(algorithm=1, scale_X=False, scale_Y=False)
    model.fit(x, y, 5)
    seconds = perf_counter() - start
    print(json.dumps([seconds, model.predict(x, n_components=5).ravel().tolist()]), flush=True)
