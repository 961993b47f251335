"""Promise 1. Two runs of a study differ in their hidden outcomes, and blind people cannot tell them apart."""

import pytest

from studyvault.apps.studies.models import Stage
from tests.blinding.comparison import find_differences, get_masks
from tests.blinding.crawler import crawl_site, list_undeclared_routes
from tests.blinding.readers import crawl_as_blind_auditor
from tests.blinding.scenario import list_scenarios, run_scenario


def crawl_as_blind_users(world, route_pattern=None):
    stage, value_cache = Stage(world.study.stage), {}
    # Further scenarios share every route's code with the first, so one person reads them, and writes at one stage.
    is_main_scenario = world.scenario == list_scenarios()[0]
    blind_users = ["investigator"] + (["rival"] + ["analyst"] * (stage < Stage.CLOSED)) * is_main_scenario
    writer = "investigator" if is_main_scenario or stage == Stage.STEP2_OPEN else None
    responses = {
        f"{stage.label}, {name}: {request}": response
        for name in blind_users
        for request, response in crawl_site(
            world, name, route_pattern=route_pattern, thorough=name == writer, value_cache=value_cache
        ).items()
    }
    return responses, get_masks(world)


def crawl_every_stage(scenario, is_second, recordings):
    crawls = []
    for world in run_scenario(
        scenario,
        is_second=is_second,
        recordings=recordings,
        on_plan_signed=lambda world: crawls.append(crawl_as_blind_users(world, "regist")),
    ):
        crawls.append(crawl_as_blind_users(world))
        if scenario == list_scenarios()[0] and world.study.stage in (Stage.STEP1_OPEN, Stage.CLOSED):
            crawls.append(crawl_as_blind_auditor(world))
    return crawls


@pytest.mark.long
@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(scenario, id=scenario.name, marks=[pytest.mark.prerelease] * bool(index))
        for index, scenario in enumerate(list_scenarios())
    ],
)
def test_blind_people_cannot_tell_the_twins_apart(db, scenario):
    recordings, differences = {}, {}
    first = crawl_every_stage(scenario, False, recordings)
    second = crawl_every_stage(scenario, True, recordings)
    for first_crawl, second_crawl in zip(first, second, strict=True):
        differences |= {
            request: "A server error."
            for request, response in first_crawl[0].items()
            if response.status >= 500
        }
        differences |= find_differences(first_crawl, second_crawl)
    assert not differences, "\n\n".join(
        f"{request}\n{diff}" for request, diff in list(differences.items())[:12]
    )
    assert not list_undeclared_routes()
