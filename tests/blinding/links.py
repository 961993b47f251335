"""Follows the links on the pages that a crawl has fetched."""

import html
import re
from urllib.parse import urljoin

from tests.support.transactions import roll_back_on_exit


def iter_dead_links(client, responses_by_path):
    """Yield a message for each link that leads to an error, from the pages in `responses_by_path` or from theirs.

    Each page's links to one route are tried for the first and the last, since lists are sorted by age.
    """
    responses, pending_paths = dict(responses_by_path), list(responses_by_path)
    expanded_patterns = {_get_pattern(path) for path, response in responses.items() if response.status == 200}
    with roll_back_on_exit():
        while pending_paths:
            path = pending_paths.pop()
            for target in _list_link_targets(path, responses[path]):
                if target not in responses:
                    (responses[target],) = client.request(target)
                    if _get_pattern(target) not in expanded_patterns or "/drafts/" in target:
                        expanded_patterns.add(_get_pattern(target))
                        pending_paths.append(target)
                if responses[target].status >= 400:
                    link = f"a link from {_get_pattern(path)} to {_get_pattern(target)}"
                    yield f"{client.name} gets {responses[target].status} for {link}"


def _list_link_targets(path, response):
    if not dict(response.headers).get("Content-Type", "").startswith("text/html") or response.status != 200:
        return []
    targets_by_pattern = {}
    for href in re.findall(r'<a\b[^>]*\bhref="([^"#]+)', response.body.decode()):
        if (target := urljoin(path, html.unescape(href))).startswith("/studies/"):
            targets_by_pattern.setdefault(_get_pattern(target), []).append(target)
    return [target for targets in targets_by_pattern.values() for target in (targets[0], targets[-1])]


def _get_pattern(path):
    return re.sub(r"\b([0-9a-f]{20}|\d+)\b", "*", path)
