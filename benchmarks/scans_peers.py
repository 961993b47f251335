"""Runs in .venv-bench. Reads the number of specimens a line, and prints illico's seconds and p-values."""

import json
import os
import sys
from time import perf_counter

import anndata
import illico
import numpy as np

for line in sys.stdin:
    columns = np.fromfile(sys.argv[1]).reshape(-1, int(line))
    data = anndata.AnnData(np.array(columns[1:].T, np.float32, order="C"))
    data.obs["group"] = np.where(columns[0], "case", "control")
    times = []
    for threads in {1, os.cpu_count() or 1}:
        start = perf_counter()
        result = illico.asymptotic_wilcoxon(
            data, is_log1p=False, group_keys="group", reference="control", n_threads=threads, precompile=False
        )
        times.append(perf_counter() - start)
    print(json.dumps([min(times), result.loc["case"]["p_value"].tolist()]), flush=True)
