"""The stopping rule, the decisions, the figures behind them, and the specimens that were saved."""

from collections.abc import Iterator

from studyvault.apps.studies import analyses, gate, tranches
from studyvault.apps.studies.entitlement import Viewer
from studyvault.apps.studies.models import Proposal, Study, Team
from studyvault.apps.studies.selectors.tranches import load_split
from studyvault.apps.tranches import selectors
from studyvault.display import Block, Paragraph, Section, Table
from studyvault.display.numbers import format_count, format_percent, format_share
from studyvault.evaluation.presenters.formatting import format_value, get_measure_name
from studyvault.evaluation.tranches.looks import Look
from studyvault.protocol.tranches import list_continuing_teams
from studyvault.records.ledger import Header
from studyvault.records.plan import Plan
lazy from studyvault.evaluation.tranches.rule import get_hoped_values

_SPENDING_NAMES = {"obrien_fleming": "O'Brien-Fleming", "pocock": "Pocock"}


def describe_progress(study: Study) -> list[Section]:
    """The rule and the decisions, which every member may see."""
    if not tranches.has_tranches(study):
        return []
    looks, teams = tranches.list_looks(study), list(study.teams.all())
    blocks: list[Block] = [Paragraph(text=_describe_rule(_get_plan(study)))]
    if looks:
        columns = ["Team", *(f"After tranche {look.facts['tranche']}" for look in looks)]
        rows = [[team.name, *(word or "" for word in list_decisions(looks, team))] for team in teams]
        blocks.append(Table(caption="Decisions", columns=columns, rows=rows))
    return [Section(title="Tranches", blocks=blocks)]


def list_decisions(looks: list[Header], team: Team) -> list[str | None]:
    """One item for each look: "continue", "stop", "absent", or None if the team had already stopped."""
    decisions: list[str | None] = []
    for look in looks:
        is_active = decisions[-1:] in ([], ["continue"])
        decisions.append(_get_decision(list(look.files), look.facts["absent"], team) if is_active else None)
    return decisions


def describe_figures(viewer: Viewer) -> list[Section]:
    return [_describe_look(viewer.study, look) for look in selectors.read_looks(viewer)]


def describe_proposed_look(viewer: Viewer, proposal: Proposal) -> Iterator[Section]:
    if proposal.kind != tranches.LOOK_PROPOSAL_KIND or "look" not in proposal.files:
        return
    earlier_looks = tranches.list_looks(viewer.study)[: proposal.facts["tranche"] - 1]
    rows = [
        [team.name, _get_decision(list(proposal.files), proposal.facts["absent"], team)]
        for team in viewer.study.teams.all()
        if set(list_decisions(earlier_looks, team)) <= {"continue"}
    ]
    table = Table(caption="The signed rule's decisions", columns=["Team", "Decision"], rows=rows)
    yield Section(title="What every member learns", blocks=[table])
    if selectors.can_see_figures(viewer):
        yield _describe_look(
            viewer.study, gate.load_document(Look, viewer.user, proposal.files["look"], "review")
        )


def describe_report_sections(viewer: Viewer) -> Iterator[Section]:
    """Blind people get reports too, and theirs have only the rule and the decisions."""
    study = viewer.study
    for section in describe_progress(study):
        has_closed = study.has_closed(2 if _get_plan(study).step2 else 1)
        has_savings = has_closed and study.split is not None and viewer.can_open(study.split)
        savings = list(_describe_savings(viewer)) if has_savings else []
        yield section.model_copy(update={"blocks": [*section.blocks, *savings]})
        if selectors.can_see_figures(viewer) and not viewer.must_accept_exposure:
            yield from describe_figures(viewer)


def _get_plan(study: Study) -> Plan:
    return analyses.list_plans_in_force(study)[0][1]


def _get_decision(file_names: list[str], absent_team_ids: list[str], team: Team) -> str:
    if team.id in list_continuing_teams(file_names):
        return "continue"
    return "absent" if team.id in absent_team_ids else "stop"


def _describe_rule(plan: Plan) -> str:
    source = "which the system draws" if plan.tranche_source == "drawn" else "which arrive in turn"
    limits = " or ".join(
        f"{format_value(hoped, measure)} ({get_measure_name(measure, plan.target_specificity)})"
        for measure, hoped in get_hoped_values(plan).items()
    )
    text = (
        f"The specimens are in {plan.tranche_count} tranches, {source}, with a look after "
        f"{' and '.join(map(format_share, plan.tranche_fractions))} of them. A team's model is fixed at its first "
        f"lock. It stops if its one-sided {format_share(plan.futility_level)} upper bound is below the hoped-for "
        f"{limits}."
    )
    if plan.efficacy_spending:
        text += (
            " It also stops if it meets every success criterion at the level that Lan-DeMets spending of the "
            f"{_SPENDING_NAMES[plan.efficacy_spending]} type gives."
        )
    return text


def _describe_look(study: Study, look: Look) -> Section:
    names, plan = dict(study.locks.values_list("id", "team__name")), _get_plan(study)
    rows = []
    for decision in look.decisions:
        word = (
            "continue"
            if decision.continues
            else f"stop for {'efficacy' if decision.is_effective else 'futility'}"
        )
        bounds = [
            (item.measure, item.estimate, "upper", plan.futility_level, item.estimate.high, item.hoped)
            for item in decision.futility
        ]
        rows += [
            [
                names[decision.lock],
                f"{decision.cases:,} and {decision.controls:,}",
                get_measure_name(measure, plan.target_specificity),
                format_value(estimate.value, measure),
                f"{side} {format_percent(level, 2)}: "
                + (f"none, since {estimate.reason}" if bound is None else format_value(bound, measure)),
                format_value(threshold, measure),
                word,
            ]
            for measure, estimate, side, level, bound, threshold in [
                *bounds,
                *(
                    (c.measure, c.estimate, "lower", c.level, c.estimate.low, c.minimum)
                    for c in decision.efficacy
                ),
            ]
        ]
    table = Table(
        caption=f"Figures at {format_percent(look.information)} of the planned information",
        columns=["Team", "Cases and controls", "Measure", "Estimate", "Bound", "Threshold", "Decision"],
        rows=rows,
        note="An upper bound's threshold is the hoped-for value, and a lower bound's the least acceptable one.",
    )
    block = table if rows else Paragraph(text="No team locked this tranche.")
    return Section(title=f"The look after tranche {look.tranche}", blocks=[block])


def _describe_savings(viewer: Viewer) -> Iterator[Block]:
    study, plan = viewer.study, _get_plan(viewer.study)
    sizes = [len(specimens) for specimens in load_split(viewer.user, study, "view").tranches]
    counts = {team.name: tranches.count_released_tranches(team) for team in study.teams.all()}

    def format_volume(aliquot_count: int) -> str:
        return f"{aliquot_count * plan.aliquot_volume / 1000:,.2f} ml"

    total_count = sum(sum(sizes[count:]) for count in counts.values())
    yield Paragraph(
        text=f"Stopping early saved {format_count(total_count, 'aliquot')}, or {format_volume(total_count)} at the "
        f"plan's {plan.aliquot_volume:g} µl an aliquot."
    )
    rows = [
        [
            name,
            f"{count} of {plan.tranche_count}",
            f"{sum(sizes[:count]):,}",
            f"{sum(sizes[count:]):,}",
            format_volume(sum(sizes[count:])),
        ]
        for name, count in counts.items()
    ]
    yield Table(
        caption="Specimens saved",
        columns=["Team", "Tranches released", "Specimens released", "Specimens saved", "Volume saved"],
        rows=rows,
        note="Counts are of the tranches as they were drawn or arrived, without duplicates, pooled controls and any "
        "training part.",
    )
