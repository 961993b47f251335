"""One simulated study a call, scored by `score_step`. Each scenario yields its verdicts as (kind, measure, hit)."""

from functools import partial

import numpy as np
from scipy import special

from benchmarks import verdict_studies as studies
from benchmarks.verdict_studies import SHAPES, build_entrant, build_manifest, draw_latents, get_truth
from studyvault.evaluation import score_step
from studyvault.records.plan import Plan

SE98 = "sensitivity_at_specificity"
NAMES = {"auc": "AUC", SE98: "SE98"}
# The fewest that a plan may have, which makes the Monte Carlo error of each test the largest possible.
RESAMPLES = 200
BETTER_EFFECT = 1.35


def score_study(manifest, entrants, rng, step=1, training=None, **settings):
    defaults = {"step2": False, "comparator": "old", "time_windows": [], "comparisons": ["comparator"]}
    plan = Plan(**defaults | {"resamples": RESAMPLES} | settings)
    seed = int(rng.integers(2**32))
    return score_step(
        step=step, plan=plan, manifest=manifest, training=training, entrants=entrants, seed=seed, planned=True
    )


def list_findings(results):
    return [results.get_finding(comparison) for comparison in results.comparisons if comparison.hypothesis]


def is_covered(estimate, truth):
    return estimate.low is not None and estimate.low <= truth <= estimate.high


def judge_pair(rng, case, comparator, equal, better, truth):
    """An equal model and a better one, each as if it were the only team."""
    manifest = build_manifest(case, comparator)
    entrants = [build_entrant("a", manifest, equal), build_entrant("b", manifest, better)]
    for measure, true_value in (("auc", truth.auc), (SE98, truth.sensitivity)):
        settings = {"primary_measure": measure, f"minimum_{measure}": true_value, "multiplicity": "none"}
        results = score_study(manifest, entrants, rng, **settings)
        null_finding, finding = list_findings(results)
        yield "differs", NAMES[measure], null_finding != "inconclusive"
        yield "met", NAMES[measure], results.models[0].figures.success
        yield (
            "coverage",
            NAMES[measure],
            is_covered(results.models[0].binary.primary.measure(measure), true_value),
        )
        yield "power", NAMES[measure], finding == "better"


def run_shape(shape, rng, case):
    latents, effects = draw_latents(rng, 3, len(case)), (1, 1, BETTER_EFFECT)
    scores = (SHAPES[shape](latent, case, effect) for latent, effect in zip(latents, effects, strict=True))
    yield from judge_pair(rng, case, *scores, get_truth(shape))


def run_several_limits(rng, case):
    latents, effects = draw_latents(rng, 3, len(case)), (1, 1, BETTER_EFFECT)
    scores = (SHAPES["normal"](latent, case, effect) for latent, effect in zip(latents, effects, strict=True))
    yield from judge_pair(
        rng, case, *(studies.censor_values(values, rng) for values in scores), studies.get_censored_truth()
    )


def run_crossing_curves(rng, case):
    """The two are equal on the primary measure, and differ in shape. Calls are at the true 98% cut."""
    first, second = draw_latents(rng, 2, len(case))
    manifest, truth = build_manifest(case, SHAPES["narrow"](first, case, 1)), get_truth("narrow")
    for measure, field in (("auc", "auc"), (SE98, "sensitivity")):
        model = SHAPES["mixed"](second, case, studies.match_effect("mixed", field, getattr(truth, field)))
        entrants = [build_entrant("a", manifest, model)]
        if measure == SE98:
            entrants.append(build_entrant("b", manifest, model > special.ndtri(studies.SPECIFICITY)))
        findings = list_findings(
            score_study(manifest, entrants, rng, primary_measure=measure, multiplicity="none")
        )
        for name, finding in zip((NAMES[measure], "calls"), findings, strict=False):
            yield "differs", name, finding != "inconclusive"


def run_upper_limit(rng, case):
    """The comparator ties its top 3% of controls. The model has the same sensitivity at exactly 98%."""
    first, second = draw_latents(rng, 2, len(case))
    limit = special.ndtri(0.97)
    effect = studies.match_effect("normal", "sensitivity", 2 / 3 * special.ndtr(1.5 - limit))
    manifest = build_manifest(case, np.minimum(SHAPES["normal"](first, case, 1), limit))
    entrant = build_entrant("a", manifest, SHAPES["normal"](second, case, effect))
    yield (
        "differs",
        "SE98",
        list_findings(score_study(manifest, [entrant], rng, primary_measure=SE98)) != ["inconclusive"],
    )


def run_matched(rng, case):
    """Both markers have an AUC of 0.8 within sets, and the set explains 60% of the comparator's variance."""
    sets, shift = np.arange(len(case)) % case.sum(), np.sqrt(2) * special.ndtri(0.8)
    comparator, equal, better = draw_latents(rng, 3, len(case)) + np.outer(
        [1, 1, BETTER_EFFECT], shift * case
    )
    comparator += np.sqrt(1.5) * rng.standard_normal(case.sum())[sets]
    manifest = build_manifest(case, comparator, sets)
    entrants = [build_entrant("a", manifest, equal), build_entrant("b", manifest, better)]
    results = score_study(
        manifest, entrants, rng, primary_auc="adjusted", minimum_auc=0.8, multiplicity="none"
    )
    null_finding, finding = list_findings(results)
    yield "differs", "AUC", null_finding != "inconclusive"
    yield "met", "AUC", results.models[0].figures.success
    yield "coverage", "AUC", is_covered(results.model("comparator").binary.adjusted.auc, 0.8)
    yield "power", "AUC", finding == "better"


def fail_weakest_cases(model, case, share):
    return case & (model < np.quantile(model[case], share))


def fail_weakest_cases_and_any_controls(model, case, share):
    """The failed controls, chosen whatever their scores, hide the dependence on outcome."""
    return fail_weakest_cases(model, case, share) | (~case & (np.arange(len(case)) % 33 == 0))


def fail_least_certain(model, case, share):
    distance = np.abs(model - 0.75)
    return distance < np.quantile(distance, share)


def run_selective_failures(select, share, rng, case):
    comparator, model = SHAPES["normal"](draw_latents(rng, 2, len(case)), case, 1)
    manifest, truth = build_manifest(case, comparator), get_truth("normal")
    entrant = build_entrant("a", manifest, np.where(select(model, case, share), np.nan, model))
    for measure, true_value in (("auc", truth.auc), (SE98, truth.sensitivity)):
        results = score_study(
            manifest, [entrant], rng, primary_measure=measure, **{f"minimum_{measure}": true_value}
        )
        yield "differs", NAMES[measure], list_findings(results) == ["better"]
        yield "met", NAMES[measure], results.models[0].figures.success


def run_random_failures(rng, case):
    """3% fail at random, from a model that wins about 90% of the time on the specimens that it scored."""
    shift = studies.get_shift_for_power(0.97 * case.sum(), 0.97 * (~case).sum(), 0.9)
    comparator, model = draw_latents(rng, 2, len(case)) + np.outer([1, shift], case)
    manifest = build_manifest(case, comparator)
    results = score_study(
        manifest, [build_entrant("a", manifest, np.where(rng.random(len(case)) < 0.03, np.nan, model))], rng
    )
    yield "power", "AUC", list_findings(results) == ["better"]
    yield "power", "AUC, scored specimens alone", results.comparisons[0].contrasts[0].p <= 0.05


def run_five_teams(rng, case):
    """Five null teams lock one model in both steps. A hit is any false verdict in the whole study."""
    comparator, *models = SHAPES["skewed"](draw_latents(rng, 6, len(case)), case, 1)
    manifest = build_manifest(case, comparator)
    entrants = [
        build_entrant(team, manifest, model, step)
        for team, model in zip("abcde", models, strict=True)
        for step in (1, 2)
    ]
    settings = {"step2": True, "minimum_auc": get_truth("skewed").auc}
    steps = [
        score_study(manifest, entrants, rng, step, set(manifest.specimens[::2]), **settings)
        for step in (1, 2)
    ]
    yield (
        "differs",
        "AUC",
        any(finding != "inconclusive" for results in steps for finding in list_findings(results)),
    )
    yield "met", "AUC", any(model.figures.success for results in steps for model in results.models)


def run_survival_failures(rng, case):
    """An equal risk score fails the 15% of events that it ranks lowest. Only the size of `case` is used."""
    risk, *noise = rng.standard_normal((3, len(case)))
    time, censoring = rng.exponential(np.exp(-risk)), rng.exponential(2, len(case))
    comparator, model = risk + noise
    event = time < censoring
    manifest = build_manifest(event, comparator, time=np.minimum(time, censoring).tolist())
    entrant = build_entrant("a", manifest, np.where(fail_weakest_cases(model, event, 0.15), np.nan, model))
    yield (
        "differs",
        "C",
        list_findings(score_study(manifest, [entrant], rng, outcome="survival")) == ["better"],
    )


SCENARIOS = {shape: partial(run_shape, shape) for shape in ("skewed", "mixed", "graded", "zero-inflated")} | {
    "censored at three limits": run_several_limits,
    "matched sets": run_matched,
    "crossing curves": run_crossing_curves,
    "comparator with an upper limit": run_upper_limit,
    "weakest 15% of cases fail": partial(run_selective_failures, fail_weakest_cases, 0.15),
    "weakest 4% of cases fail": partial(run_selective_failures, fail_weakest_cases, 0.04),
    "the same, and 3% of controls": partial(
        run_selective_failures, fail_weakest_cases_and_any_controls, 0.04
    ),
    "least certain 20% fail": partial(run_selective_failures, fail_least_certain, 0.2),
    "3% fail at random": run_random_failures,
    "five teams, two steps": run_five_teams,
    "survival, weakest 15% of events fail": run_survival_failures,
}
