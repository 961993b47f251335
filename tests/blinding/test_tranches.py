"""Twin studies with tranches: with the signed tranches and decisions held fixed, blind people get the same bytes."""

from unittest import mock

import pytest

from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.tasks import split
from studyvault.apps.tranches import selectors
from studyvault.evaluation.results import Decision
from tests.blinding.comparison import find_differences, get_masks
from tests.blinding.crawler import crawl_site
from tests.blinding.determinism import create_deterministic_site
from tests.blinding.scenario import Scenario, _set_up_world
from tests.support.tranches import TRANCHE_PLAN, lock_tranche, take_look
from tests.support.transactions import run_commit_callbacks

ROUTE_PATTERN = "tranches|look|overview|team$|ledger$|timeline|releases|template|notifications"


@pytest.mark.long
def test_a_team_learns_only_the_signed_decision(db):
    call_sites, splits, crawls, estimates = {}, [], [], []

    def replay_split(*arguments, draw_split=split.draw_split):
        splits.append(draw_split(*arguments))
        return splits[0]

    for is_second in (False, True):
        with (
            create_deterministic_site(call_sites) as source,
            mock.patch.object(split, "draw_split", replay_split),
        ):
            world = _set_up_world(Scenario("tranches"), is_second, source)

            def run_step(name, step, world=world, source=source):
                source.reseed(name)
                source.tick(60)
                with run_commit_callbacks():
                    return step()

            run_step("plan", lambda world=world: world.sign_plan(**TRANCHE_PLAN))
            run_step("open", lambda world=world: world.advance_stage(reason="Age is known" * world.is_second))
            lock = run_step("alpha", lambda world=world: lock_tranche(world, world.ada))
            run_step("beta", lambda world=world: lock_tranche(world, world.bea, sign=-1))
            with mock.patch.object(
                Decision, "continues", property(lambda item, lock=lock: item.lock == lock.id)
            ):
                run_step("look", lambda world=world: take_look(world))
            assert world.study.stage == Stage.STEP1_OPEN
            source.reseed("crawl")
            responses = {
                f"{name}: {request}": response
                for name in ("investigator", "rival")
                for request, response in crawl_site(world, name, route_pattern=ROUTE_PATTERN).items()
            }
            crawls.append((responses, get_masks(world)))
            (look,) = selectors.read_looks(Viewer(world.statistician, world.study.id))
            estimates.append(look.decisions[0].futility[0].estimate.value)
    assert abs(estimates[0] - estimates[1]) > 0.1
    assert any(b"continue" in response.body for response in crawls[0][0].values())
    assert find_differences(*crawls) == {}
