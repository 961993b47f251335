"""The thread pool for kernels that release the GIL. Unlike numba's threading layers, it is fork-safe."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise


def get_thread_count() -> int:
    """Return OMP_NUM_THREADS, which also governs numpy's matrix products, or else the usable CPU count."""
    if setting := os.environ.get("OMP_NUM_THREADS"):
        return max(1, int(setting.split(",")[0]))
    return os.process_cpu_count() or 1


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, parallel: bool = True
) -> list[Result]:
    """Apply `function` to each item, in order. Pass `parallel=False` where the work is too small for threads."""
    item_list = list(items)
    thread_count = min(get_thread_count(), len(item_list)) if parallel else 1
    if thread_count <= 1:
        return [function(item) for item in item_list]
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(function, item_list))


def map_ranges[Result](
    function: Callable[[int, int], Result], count: int, *, parallel: bool = True
) -> list[Result]:
    """Call `function(start, stop)` on one part of `range(count)` per thread.

    The combined result must not depend on the partition, which varies with the thread count.
    """
    part_count = max(1, min(get_thread_count(), count)) if parallel else 1
    edges = [count * part // part_count for part in range(part_count + 1)]
    return map_threads(lambda span: function(*span), pairwise(edges))
