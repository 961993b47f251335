"""What each app tells the blinding tests. An app adds one file here, and it is found automatically.

Every name in the file is optional, but a route, parameter, kind of sealed file or model field that no file
accounts for fails a test. `core.py` is a full example. `world` is a `scenario.TwinWorld`: a `tests.support.world.World`
with these people (`world.people[name]`, and the names that `rules.allow` takes):

    coordinator, statistician
    investigator   world.ada, of Team Alpha. Blind throughout.
    teammate       world.alan, of Alpha. Has an emergency unblinding in Step 1, and unblinds at Step 3.
    rival          world.bea, of Team Beta. Blind throughout, but for one specimen.
    analyst        Alpha's outside analyst. Unblinds once the study is closed.
    former         has left Alpha.       outsider   coordinates another study.       administrator, nobody

The study is run twice. `world.rows` (manifest rows by source ID) has other hidden outcomes the second time,
and all that the investigator, the rival and the analyst get must be the same. So build what a blind person
uploads from the marker `m`, and let the work of staff and of the teammate follow the outcome freely.

    STEPS = {Stage.STEP1_OPEN: [step, ...]}
        Each `step(world)` runs once the stage is entered (in set-up: with a manifest and teams, but no signed
        plan), before the teams lock and the crawl. Waiting jobs run after it; `world.run_jobs()` runs them sooner.
        Keep what you make on `world`. Randomness must come from `studyvault.entropy`, time from `timezone.now`.
    BEFORE = {Stage.STEP1_OPEN: [step, ...]}
        The same, just before the stage is proposed. The plan is signed by then.
    LAST = {Stage.STEP1_OPEN: [step, ...]}
        The same, at the end of the stage: after the STEPS of every app, and the periodic tasks.
    ORDER = 10
        Steps run in this order, which every file with steps must give and no two may share. `core.py` is first.
    PARAMETERS = {"scan_id": lambda world: [...], "study:scan_chart number": lambda world: [0]}
        Values for a route parameter, by its name, or by the route's name and its name. Give one of each category,
        other people's too. The FIRST is the one that ROUTES speaks of: where teams own such things, Ada's.
        The list may be empty at early stages. An unknown ID is always tried as well.
    ROUTES = {"study:scan": allow("statistician", since=Stage.STEP1_CLOSED) | allow("coordinator", since=...)}
        Who is served, and when, written from the design. The key is the route's name, with its namespace.
        Where methods differ, give {"GET": ..., "POST": ...}. Anyone else must get an error or the sign-in page.
        Those named must never get 401 or 403, and must be served a GET at some stage.
    REQUESTS = {"study:upload": lambda world, user: [{"method": "POST", "data": {...}}, ...]}
        Further requests by blind people, good and bad, as arguments of Django's test client (`data`,
        `content_type`, `query_params`, `headers`). Each method is also tried with no data. All are rolled back.
    def get_headers(world, user): return {"/api/": {"Authorization": ...}}
        Headers that sign this person in, for paths with this prefix. Pages get a session.
    CONSENT_ROUTES = {"study:scan": "what it shows"}
        The routes that ask a blind statistician for consent. See `readers.py`, which also has the auditors.
    KINDS = {"scan": allow("statistician", since=...)}
        Who may open each kind of sealed file. For a kind that teams own, it speaks of Alpha's files.
    FIELDS = {"findings.Scan": {"id": "id study job", "time": "created_at", "state": "kind"}}
        Every field of every model, under one of the classes in `rules.FIELD_CLASSES`.
    UNRECORDED = {"api.Token": "why a write to this table needs no ledger entry"}
    REPLAYED = ["studyvault.apps.studies.actions.releases.blind_safe_summary"]
        Functions that compute a signed release from hidden outcomes. The second run gets the first's results.
    def get_masks(world): return {"the label": value}
        Further hexadecimal commitments or signatures that may differ. Those of the public chain are known.
    SCENARIOS = [Scenario("survival", simulate_rows=..., mapping=..., hidden_columns=("status", "months"), plan={...})]
        Further studies that run the twin test, with every app's steps. See `world.scenario.name`.

`pytest tests/blinding -k "twins or access"` runs what these feed. BLINDING_ROUTES=regex crawls only the routes
whose names match, which is much quicker while you work.
"""

import pkgutil
from functools import cache
from importlib import import_module


@cache
def list_modules():
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    orders = [module.ORDER for module in modules if vars(module).keys() & {"STEPS", "BEFORE", "LAST"}]
    assert len(set(orders)) == len(orders), f"modules with steps need distinct ORDER values, got {orders}"
    return sorted(modules, key=lambda module: getattr(module, "ORDER", 50))


def list_declarations(name):
    """Return the value of `name` in each module that defines it."""
    return [getattr(module, name) for module in list_modules() if hasattr(module, name)]


def merge_declarations(name):
    table = {}
    for part in list_declarations(name):
        assert not (duplicates := table.keys() & part.keys()), (
            f"Two apps give {name} for {sorted(duplicates)}."
        )
        table |= part
    return table
