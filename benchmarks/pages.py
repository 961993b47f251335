"""Each page's queries and time in the large study, against the same page in one of the demo's size."""

import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

ROUNDS = 5
DOWNLOAD = re.compile(r"\.\w+$|/files/")


def sign_in(user: Any) -> Any:
    from django.test import Client

    client = Client(headers={"Host": "127.0.0.1"})
    client.force_login(user)
    return client


def list_reachable(client: Any, study: Any) -> dict[str, str]:
    """One address for each route that this person can click their way to."""
    from django.urls import resolve

    waiting, tried, result = [f"/studies/{study.id}/"], set(), {}
    while waiting:
        path = waiting.pop(0)
        match = resolve(path)
        name = f"{match.url_name} {match.kwargs.get('chain', '')}".strip()
        if name not in tried and not DOWNLOAD.search(path):
            tried.add(name)
            answer = client.get(path)
            if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
                result[name] = path
                links = re.findall(rf'href="(/studies/{study.id}/[^"]*)"', answer.text)
                waiting += [urlsplit(link).path for link in links]
    return result


def measure_cost(client: Any, path: str) -> tuple[float, int]:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        start = time.perf_counter()
        assert client.get(path).status_code == 200
        return time.perf_counter() - start, len(queries)


def compare_studies(small: Any, large: Any) -> Iterator[tuple[str, tuple[float, int], tuple[float, int]]]:
    people = {"coordinator": small.coordinator, "statistician": small.statistician}
    for role, user in (people | {"investigator": small.get_investigator(small.study.teams.first())}).items():
        client = sign_in(user)
        few, many = list_reachable(client, small.study), list_reachable(client, large.study)
        for name in sorted(few.keys() & many.keys()):
            rounds = [
                (measure_cost(client, few[name]), measure_cost(client, many[name])) for _ in range(ROUNDS)
            ]
            one, other = map(min, zip(*rounds, strict=True))
            yield f"{role}: {name}", one, other


def print_report(small: Any, large: Any) -> int:
    """Prints the pages that miss the target, and counts them."""
    rows = list(compare_studies(small, large))
    missed = [(name, a, b) for name, a, b in rows if b[0] > 2 * a[0] or b[1] != a[1]]
    ratios = sorted(b[0] / a[0] for _, a, b in rows)
    print(f"  {len(rows)} pages: median {ratios[len(rows) // 2]:.2f}x the time, worst {ratios[-1]:.1f}x")
    for name, a, b in missed:
        print(
            f"  MISSED {name:<40}{a[0] * 1e3:>6.0f} ms {a[1]:>4} queries{b[0] * 1e3:>8.0f} ms {b[1]:>4} queries"
        )
    name, _, worst = max(rows, key=lambda row: row[2][0])
    print(f"  Slowest: {name}, {worst[0] * 1e3:.0f} ms and {worst[1]} queries", flush=True)
    return len(missed)
