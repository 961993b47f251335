"""The statistician's plan. Its first signature commits to the manifest and seals the split."""

from studyvault import entropy
from studyvault.apps.accounts.models import User
from studyvault.apps.jobs.actions import enqueue_job
from studyvault.apps.ledger.models import Entry
from studyvault.apps.studies import exposure
from studyvault.apps.studies.audit import action, append_ledger_entry, lock_study
from studyvault.apps.studies.models import PlanVersion, Role, Study
from studyvault.apps.studies.permissions import require_member, require_unsigned_plan
from studyvault.apps.studies.selectors.design import read_outline
from studyvault.apps.studies.selectors.statements import build_plan_statement
from studyvault.apps.studies.signatures import Signature, Signer
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Refusal
from studyvault.protocol.feasibility.sizes import get_step_sizes, get_total_size
from studyvault.records.manifest import Outline
from studyvault.records.plan import Plan, check_plan
from studyvault.records.plan_tranches import list_tranche_shares

# A variance needs two subjects of a class, and rounding within strata can move one to the other part.
MIN_PART_CLASS_SIZE = 3


@action("save_plan")
def save_plan(*, user: User, study: Study, plan: Plan) -> None:
    require_member(user, study, Role.STATISTICIAN)
    _check_first_plan(plan, read_outline(user, study))
    with lock_study(study):
        require_unsigned_plan(study)
        study.plan_draft = plan.model_dump(mode="json")
        study.save(update_fields=["plan_draft"])
        append_ledger_entry(study, "staff", "plan.drafted", user, {})


@action("sign_plan")
def sign_plan(*, user: User, study: Study, signature: Signature) -> PlanVersion:
    initial_statement = build_plan_statement(user, study)
    _check_first_plan(Plan.model_validate(initial_statement.facts["plan"]), read_outline(user, study))
    signer = Signer(user, signature)
    signer.sign(initial_statement)
    seed = seal_file(entropy.random_bytes(32), study_id=study.id, kind="seed")
    with lock_study(study):
        statement = build_plan_statement(user, study)
        entry = statement.append_to_ledger(
            user, [signer.sign(statement)], get_exposure_facts(study), {"seed": seed}
        )
        study.seed, study.plan_draft = seed, None
        study.save(update_fields=["seed", "plan_draft"])
        version = add_plan_version(study, entry)
        enqueue_job("draw_split", study_id=study.id, subject_id=version.id)
        return version


def _check_first_plan(plan: Plan, outline: Outline) -> None:
    """Also refuse a split that leaves a part too small to use, since the split is never drawn again."""
    check_plan(plan, outline)
    if plan.tranche_fractions:
        _check_tranche_sizes(plan, outline)
    if not plan.step2:
        return
    total, validation = get_total_size(plan, outline), get_step_sizes(plan, outline)[-1]
    sizes = {
        ("validation", "cases"): validation.all_cases.high,
        ("validation", "controls"): validation.controls.high,
    }
    if plan.split_by == "random":
        sizes["training", "cases"] = total.all_cases.high - validation.all_cases.high
        sizes["training", "controls"] = total.controls.high - validation.controls.high
    setting = "training_fraction" if plan.split_by == "random" else "training_cohorts"
    for (part, name), size in sizes.items():
        # A survival study needs events, and no censored subject.
        if size < MIN_PART_CLASS_SIZE and (name == "cases" or not outline.survival):
            noun = "events" if outline.survival else name
            raise Refusal(
                f"The split leaves the {part} part with too few {noun} ({size}, where it needs at least "
                f"{MIN_PART_CLASS_SIZE}), and cannot be drawn again. Change the {setting.replace('_', ' ')}, "
                "or leave out Step 2.",
                code="split_part_too_small",
                part=part,
                size=size,
            )


def _check_tranche_sizes(plan: Plan, outline: Outline) -> None:
    size = get_step_sizes(plan, outline)[-1]
    share = min(list_tranche_shares(plan.tranche_fractions)) if plan.tranche_source == "drawn" else 1
    if (count := int(share * min(size.cases.high, size.controls.high))) < MIN_PART_CLASS_SIZE:
        raise Refusal(
            f"The smallest tranche would have too few primary cases or controls ({count}, where it needs at least "
            f"{MIN_PART_CLASS_SIZE}). Plan fewer looks, or space them more evenly.",
            code="tranche_too_small",
            size=count,
        )


def get_exposure_facts(study: Study) -> dict[str, list[str]]:
    """Facts for a plan's ledger entry. If any statistician is exposed, the plan cannot be the confirmatory one."""
    return {"statisticians_exposed": exposure.list_exposed_statisticians(study)}


def add_plan_version(study: Study, entry: Entry) -> PlanVersion:
    facts = entry.header.facts
    study.plan = PlanVersion.objects.create(
        study=study,
        number=study.plans.count() + 1,
        content=facts["plan"],
        blind=not facts["statisticians_exposed"],
        entry=entry,
    )
    study.save(update_fields=["plan"])
    return study.plan
