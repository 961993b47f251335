"""Who is served by each route, and who may open each kind of sealed file, at each stage, against written tables."""

import re
from collections import defaultdict

import pytest
from django.apps import apps as django_apps
from django.db import connection

from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies.entitlement import FILE_KINDS, Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.vault.models import SealedFile
from tests.blinding import apps
from tests.blinding.crawler import (
    UNKNOWN_ID,
    CrawlClient,
    get_access_rules,
    list_all_routes,
    list_crawlable_routes,
    list_undeclared_routes,
)
from tests.blinding.links import iter_dead_links
from tests.blinding.readers import iter_auditor_violations, iter_consent_violations
from tests.blinding.rules import FIELD_CLASSES
from tests.blinding.scenario import list_scenarios, run_scenario
from tests.support.transactions import roll_back_on_exit

MODELS = [model for model in django_apps.get_models() if model.__module__.startswith("studyvault.")]
WRITE_STATEMENT = re.compile(r'(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "(\w+)"')


class WriteMonitor:
    """Detects transactions that change a study's tables without adding a ledger entry."""

    def __init__(self):
        exempt = apps.merge_declarations("UNRECORDED")
        self.watched = {model._meta.db_table for model in MODELS if model._meta.label not in exempt}
        self.unrecorded, self.written_tables = set(), set()

    def __call__(self):
        return self

    def __enter__(self):
        self.depth, self.transactions = len(connection.atomic_blocks), defaultdict(set)
        connection.execute_wrappers.append(self._record_write)

    def __exit__(self, *error):
        connection.execute_wrappers.remove(self._record_write)
        for tables in self.transactions.values():
            self.written_tables |= tables
            # A job's commit completes a request that has its entry.
            if not tables & {Entry._meta.db_table, "a job's result"}:
                self.unrecorded |= tables & self.watched

    def _record_write(self, execute, sql, parameters, many, context):
        if match := WRITE_STATEMENT.match(sql):
            outermost = next(iter(connection.atomic_blocks[self.depth :]), None) or object()
            finished = match[1] == "jobs_job" and sql.startswith("UPDATE") and parameters[0] == "done"
            self.transactions[outermost].add("a job's result" if finished else match[1])
        return execute(sql, parameters, many, context)


def iter_route_violations(world, reached, route_pattern=None):
    stage, value_cache = Stage(world.study.stage), {}
    for name in world.people:
        with roll_back_on_exit():
            client, pages = CrawlClient(world, name), {}
            for route in list_crawlable_routes(route_pattern):
                if route.template.startswith("/accounts/") and stage != Stage.STEP3:
                    continue
                path = route.list_paths(world, value_cache)[0]
                for method in client.get_methods(route, path):
                    allowed = (name, stage) in route.get_rule(method)
                    # One guard covers both methods of a page, so its POST is tried at one stage.
                    shares_guard = (
                        method == "POST"
                        and "GET" in client.methods_by_route[route]
                        and not path.startswith("/api/")
                    )
                    if shares_guard and (allowed or stage != Stage.STEP2_OPEN):
                        continue
                    if not route_pattern and route.is_skipped(name, method, stage):
                        continue
                    (response,) = client.request(path, method)
                    is_denied = response.status in (401, 403) or (
                        response.status < 400 and not response.is_served
                    )
                    if response.status >= 500 or (is_denied if allowed else response.is_served):
                        yield f"{stage.label}: {name} gets {response.status} for {method} {route.names[0]}"
                    if allowed and method == "GET":
                        reached[route.names[0], name] |= response.is_served
                    if method == "GET":
                        pages[path] = response
            yield from (f"{stage.label}: {message}" for message in set(iter_dead_links(client, pages)))


def iter_cross_study_violations(world):
    """The coordinator of another study puts this study's IDs into her own study's URLs."""
    value_cache = {}
    with roll_back_on_exit():
        client = CrawlClient(world, "outsider")
        for route in list_crawlable_routes():
            for path in route.list_paths(world, value_cache)[:3] if "study_id" in route.parameters else []:
                if set(re.findall(r"\b[0-9a-f]{20}\b", path)) - {world.study.id, UNKNOWN_ID}:
                    foreign_path = path.replace(world.study.id, world.other.study.id)
                    for method in client.get_methods(route, path):
                        if client.request(foreign_path, method)[0].is_served:
                            yield f"{method} {route.names[0]} serves another study's row"


def iter_file_violations(world, table, opened):
    stage = Stage(world.study.stage)
    files = SealedFile.objects.filter(study_id=world.study.id, team_id__in=["", world.alpha.id])
    by_kind = defaultdict(list)
    for file in files:
        by_kind[file.kind].append(file)
    for name, user in world.people.items():
        viewer = user and Viewer(user, world.study.id)
        for kind, kind_files in by_kind.items() if viewer else []:
            can_open, allowed = any(map(viewer.can_open, kind_files)), (name, stage) in table.get(kind, ())
            if can_open and not allowed:
                yield f"{stage.label}: {name} may open a {kind} file"
            if allowed:
                opened[kind, name] |= can_open


@pytest.mark.long
def test_access_at_every_stage_is_as_written_and_every_change_is_recorded(db):
    violations, reached, opened, writes = [], defaultdict(bool), defaultdict(bool), WriteMonitor()

    def check_registration(world):
        violations.extend(iter_route_violations(world, reached, "regist"))

    for world in run_scenario(list_scenarios()[0], step_context=writes, on_plan_signed=check_registration):
        violations += iter_route_violations(world, reached)
        violations += iter_file_violations(world, apps.merge_declarations("KINDS"), opened)
        violations += iter_auditor_violations(world)
        if world.study.stage == Stage.STEP3:
            violations += iter_cross_study_violations(world)
            violations += iter_consent_violations(world)
    violations += [f"{name} is never served {route}" for (route, name), done in reached.items() if not done]
    violations += [
        f"{name} can never open a {kind} file" for (kind, name), done in opened.items() if not done
    ]
    violations += [f"{table} was written with no ledger entry" for table in sorted(writes.unrecorded)]
    assert not violations, "\n".join(violations)
    assert {"studies_lock", "studies_release", "studies_exposure"} <= writes.written_tables
    assert not list_undeclared_routes()


def test_a_change_with_no_entry_is_noticed(world):
    writes = WriteMonitor()
    with writes():
        world.add_team("Gamma")
        assert world.study.teams.filter(name="Gamma").update(name="Delta")
    assert writes.unrecorded == {"studies_team"}


def test_the_access_tables_name_every_kind_of_file_and_no_route_that_is_gone():
    assert apps.merge_declarations("KINDS").keys() == FILE_KINDS.keys()
    assert get_access_rules().keys() <= {name for route in list_all_routes() for name in route.names}


def test_every_field_is_classed():
    table = apps.merge_declarations("FIELDS")
    assert {name for classes in table.values() for name in classes} <= FIELD_CLASSES.keys()
    classed = {
        f"{model}.{name}" for model, classes in table.items() for name in " ".join(classes.values()).split()
    }
    fields = (field for model in MODELS for field in (*model._meta.fields, *model._meta.many_to_many))
    assert not sorted(classed ^ set(map(str, fields)))
