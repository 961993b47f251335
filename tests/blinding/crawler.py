"""Requests every route in the URL configuration as one user."""

import os
import re
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from http.cookies import SimpleCookie
from itertools import product

from django.core import mail
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from studyvault.apps.jobs.runner import run_waiting_jobs
from studyvault.apps.studies.models import Stage
from tests.blinding import apps
from tests.support.transactions import roll_back_on_exit, run_commit_callbacks

UNKNOWN_ID = "0" * 20


@dataclass(frozen=True)
class Route:
    """`template` is like /studies/%(study_id)s/. Routes with one path have several names."""

    template: str
    parameters: tuple[str, ...]
    names: tuple[str, ...]

    def find_in(self, table, suffix=""):
        return next((table[name + suffix] for name in self.names if name + suffix in table), None)

    def get_rule(self, method):
        rules = [rule for name in self.names if (rule := get_access_rules().get(name)) is not None]
        by_method = [rule.get(method) if isinstance(rule, dict) else rule for rule in rules]
        return next((rule for rule in by_method if rule is not None), frozenset())

    def is_skipped(self, name, method, stage):
        """With BLINDING_DENIALS=sampled, a request that no stage allows is tried at two stages only."""
        is_sampled = os.environ.get("BLINDING_DENIALS") == "sampled"
        is_ever_allowed = any(person == name for person, _ in self.get_rule(method))
        return is_sampled and not is_ever_allowed and stage not in (Stage.STEP2_OPEN, Stage.STEP3)

    def get_provider(self, parameter):
        providers = get_parameter_providers()
        return self.find_in(providers, f" {parameter}") or providers.get(parameter)

    def list_missing_declarations(self):
        """Return what the modules in `apps` have not declared for this route."""
        unfilled = [f"values for <{name}>" for name in self.parameters if not self.get_provider(name)]
        return unfilled + ["a rule"] * (self.find_in(get_access_rules()) is None)

    def get_parameter_values(self, world, value_cache):
        """Return each parameter's values. `value_cache` holds the providers' results for the current stage."""
        values = {}
        for name in self.parameters:
            provider = self.get_provider(name)
            if provider not in value_cache:
                value_cache[provider] = list(provider(world))
            values[name] = value_cache[provider]
        return values

    def list_paths(self, world, value_cache):
        """Return a path for each combination of values, then one with an unknown ID if the route takes any."""
        values = self.get_parameter_values(world, value_cache)
        filled = [dict(zip(values, combination, strict=True)) for combination in product(*values.values())]
        first = {name: options[0] if options else UNKNOWN_ID for name, options in values.items()}
        unknown = [first | {self.parameters[-1]: UNKNOWN_ID}] if len(values) > 1 else []
        return list(dict.fromkeys(self.template % combination for combination in [first, *filled, *unknown]))


@cache
def get_access_rules():
    return apps.merge_declarations("ROUTES")


@cache
def get_parameter_providers():
    return apps.merge_declarations("PARAMETERS")


def list_all_routes(urlconf=None):
    names_by_path = {}

    def visit_patterns(patterns, prefix, namespace):
        for pattern in patterns:
            regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
            if isinstance(pattern, URLResolver):
                visit_patterns(
                    pattern.url_patterns,
                    regex,
                    namespace + (f"{pattern.namespace}:" if pattern.namespace else ""),
                )
                continue
            for template, parameters in normalize(regex):
                names = names_by_path.setdefault((f"/{template}", tuple(parameters)), [])
                names.append(namespace + (pattern.name or template))

    visit_patterns(get_resolver(urlconf).url_patterns, "", "")
    return [
        Route(template, parameters, tuple(names)) for (template, parameters), names in names_by_path.items()
    ]


def _select_routes(route_pattern=None):
    route_pattern = route_pattern or os.environ.get("BLINDING_ROUTES", "")
    return [
        route for route in list_all_routes() if any(re.search(route_pattern, name) for name in route.names)
    ]


def list_crawlable_routes(route_pattern=None):
    return [route for route in _select_routes(route_pattern) if not route.list_missing_declarations()]


def list_undeclared_routes():
    """Every test that crawls asserts that there are none."""
    return [
        f"{route.names[0]} needs {declaration} in tests/blinding/apps"
        for route in _select_routes()
        for declaration in route.list_missing_declarations()
    ]


@dataclass(frozen=True)
class Response:
    status: int
    headers: tuple[tuple[str, str], ...]
    body: bytes

    @property
    def is_served(self):
        signing_in = dict(self.headers).get("Location", "").startswith("/accounts/login/?next=")
        return self.status < 400 and not signing_in


class CrawlClient:
    """One user's browser and API client. Create it inside `roll_back_on_exit`, since signing in writes."""

    methods_by_route = {}
    handler = None

    def __init__(self, world, name):
        self.world, self.name, self.user = world, name, world.people[name]
        self.client, self.headers = Client(raise_request_exception=False), {}
        # Loading the middleware lists every static file, so all clients share one handler.
        self.client.handler = CrawlClient.handler = CrawlClient.handler or self.client.handler
        world.source.reseed(f"{world.source.now} {name} signs in")
        if self.user:
            self.client.force_login(self.user)
            for get_headers in apps.list_declarations("get_headers"):
                self.headers |= get_headers(world, self.user)
        self.cookies = {name: cookie.value for name, cookie in self.client.cookies.items()}

    def get_methods(self, route, path):
        """Return the route's methods, from the Allow header of a response to TRACE."""
        if route not in self.methods_by_route:
            allowed = dict(self.request(path, "TRACE")[0].headers).get("Allow", "GET, POST")
            self.methods_by_route[route] = sorted(set(allowed.split(", ")) - {"HEAD", "OPTIONS"})
        return self.methods_by_route[route]

    def request(self, path, method="GET", *, follow=False, **request):
        """Return the response. With `follow`, also the redirect target before and after jobs run, and any e-mail."""
        world, email_count = self.world, len(mail.outbox)
        world.requests = getattr(world, "requests", {})
        key = f"{world.study.stage} {self.name} {method} {path}"
        world.requests[key] = world.requests.get(key, 0) + 1
        world.source.reseed(f"{key} {world.requests[key]}")
        self.client.cookies = SimpleCookie(self.cookies)
        with nullcontext() if method == "GET" else roll_back_on_exit():
            with run_commit_callbacks():
                responses = [self._send(path, method, **request)]
            target = dict(responses[0].headers).get("Location", "")
            if follow and method != "GET" and responses[0].is_served and target.startswith("/"):
                responses.append(self._send(target, "GET"))
                run_waiting_jobs()
                responses.append(self._send(target, "GET"))
        responses += [convert_email(message) for message in mail.outbox[email_count:] if follow]
        del mail.outbox[email_count:]
        return responses

    def _send(self, path, method, headers=None, **request):
        auth_headers = next(
            (app_headers for prefix, app_headers in self.headers.items() if path.startswith(prefix)), {}
        )
        if method == "POST" and not request:
            request = {"data": "", "content_type": "application/x-www-form-urlencoded"}
        response = getattr(self.client, method.lower())(
            path, headers=auth_headers | (headers or {}), **request
        )
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        return Response(response.status_code, (*response.items(), *cookies), response.getvalue())


def convert_email(message):
    parts = [message.body, *(part[0] for part in getattr(message, "alternatives", []))]
    parts += [part for attachment in message.attachments for part in attachment]
    headers = {"Subject": message.subject, "To": ", ".join(message.recipients())} | message.extra_headers
    return Response(200, tuple(headers.items()), repr(parts).encode())


def crawl_site(world, name, *, route_pattern=None, thorough=True, value_cache=None):
    """Return every response to the user `name`, by request. Unless `thorough`, only study routes that they may read.

    Account pages do not depend on any study, and one guard covers both methods of a forbidden page. So the
    former are crawled, and the latter posted to, at one stage only.
    """
    value_cache = {} if value_cache is None else value_cache
    responses, extra_requests = {}, apps.merge_declarations("REQUESTS")
    is_exhaustive = thorough and world.study.stage == Stage.STEP3
    with roll_back_on_exit():
        client = CrawlClient(world, name)

        def record_responses(label, path, **request):
            for number, response in enumerate(client.request(path, follow=True, **request)):
                responses[f"{label} {path}" + f" (then {number})" * bool(number)] = response

        for route in list_crawlable_routes(route_pattern):
            if route.template.startswith("/accounts/") and not is_exhaustive:
                continue
            paths = route.list_paths(world, value_cache)
            methods = client.get_methods(route, paths[0])
            for method in methods:
                if not route_pattern and route.is_skipped(name, method, world.study.stage):
                    continue
                is_ever_allowed = any(person == name for person, _ in route.get_rule(method))
                if method == "GET" and is_ever_allowed and (thorough or "study_id" in route.parameters):
                    selected_paths = paths
                elif thorough and (is_exhaustive or method == methods[0] or is_ever_allowed):
                    selected_paths = paths[:1]
                else:
                    selected_paths = []
                for path in selected_paths:
                    record_responses(method, path, method=method)
            build_requests = route.find_in(extra_requests)
            for number, request in enumerate(
                build_requests(world, client.user) if build_requests and thorough else []
            ):
                record_responses(f"request {number} to", paths[0], **request)
    own_emails = [message for message in mail.outbox if client.user.email in message.recipients()]
    return responses | {
        f"e-mail {number}": convert_email(message) for number, message in enumerate(own_emails)
    }
