import numpy as np

from tests.support.shared import get_shared_path

TIME = np.array([1, 2, 2, 2, 3, 4, 4, 5, 6, 7, 8, 8])
EVENT = np.array([1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 1], bool)
A = np.array([9, 5, 7, 5, 3, 6, 2, 2, 4, 1, 3, 0])
B = np.array([3, 8, 1, 4, 4, 5, 6, 0, 2, 2, 7, 1])
SUBJECT = np.array([1, 1, 2, 3, 3, 4, 5, 5, 5, 6, 7, 8])


def read_table(path):
    return np.genfromtxt(get_shared_path(f"data/{path}"), delimiter=",", names=True)


def load_lung():
    """Time, event, the genes' values, who is in training, and the genes' names."""
    cells = np.loadtxt(get_shared_path("data/lung-chen2007/lung.csv"), str, delimiter=",", quotechar='"')
    names, cells = cells[0, 3:], cells[1:]
    return (
        cells[:, 0].astype(float),
        cells[:, 1] == "1",
        cells[:, 3:].astype(float),
        cells[:, 2] == "TRUE",
        names,
    )


def simulate_survival(seed, rows, width, effect=0.0):
    """The first three features have this log hazard ratio."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    death, censoring = rng.exponential(size=rows) / np.exp(effect * x[:, :3].sum(1)), rng.exponential(2, rows)
    return np.minimum(death, censoring), death <= censoring, x
