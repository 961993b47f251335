"""A team's writes in a step: register a model, upload predictions, and lock them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from studyvault.apps.accounts.models import User
from studyvault.apps.studies import exposure
from studyvault.apps.studies.actions import scoring, uploads
from studyvault.apps.studies.audit import action, lock_study
from studyvault.apps.studies.models import Draft, Exposure, Lock, Registration, Study
from studyvault.apps.studies.permissions import is_model_to_data, require_packages_enabled
from studyvault.apps.studies.selectors.statements import build_lock_statement, build_registration_statement
from studyvault.apps.studies.selectors.submissions import get_current_sheet_id, get_own_team
from studyvault.apps.studies.signatures import Signature, Signer
from studyvault.apps.vault.actions import seal_file
from studyvault.errors import Refusal
from studyvault.protocol.formula import Formula
from studyvault.protocol.registration import unquote_markers
from studyvault.records import model as model_records
from studyvault.records.drafts import DraftRequest
from studyvault.records.release import Note

# Text that only denies outside knowledge, or has no word at all.
_DENIAL_PATTERN = re.compile(
    r"\W*(n\W?a|not applicable|nope|nil|null|false|0|(i (know|have) (of )?)?(no|none|nothing)"
    r"( (known|at all|to declare|that i know of|outcomes?|(outside )?knowledge))?)?\W*",
    re.IGNORECASE,
)


@action("register_model")
def register_model(
    *, user: User, study: Study, model: model_records.Model, signature: Signature
) -> Registration:
    build_registration_statement(user, study)
    model = unquote_markers(model)
    if model.formula:
        Formula(model.formula)
    team, signer = get_own_team(user, study), Signer(user, signature)
    sources = exposure.list_source_file_ids(user, study)
    file = seal_file(
        model_records.Registration(model=model),
        study_id=study.id,
        kind="registration",
        team_id=team.id,
        sources=sources,
    )
    with lock_study(study):
        displayed_statement = build_registration_statement(user, study)
        statement = replace(displayed_statement, files={"model": file})
        signed = signer.sign(displayed_statement).model_copy(update={"digest": statement.digest})
        return Registration.objects.create(
            team=team, file=file, entry=statement.append_to_ledger(user, [signed])
        )


@action("upload_predictions")
def upload_predictions(
    *,
    user: User,
    study: Study,
    request: DraftRequest,
    content: uploads.Content | Draft,
    attachments: Sequence[uploads.Content] = (),
) -> Draft:
    draft = Draft(study=study, team=get_own_team(user, study), author=user)
    if request.model is None:
        raise Refusal("Describe the model that made these predictions.", code="model_required")
    if request.model.formula:
        Formula(request.model.formula)
    if request.has_package:
        require_packages_enabled()
        if request.model.formula:
            raise Refusal("A model has a formula or a package, not both.", code="formula_with_package")
        if study.open_step != 3 and study.signed_plan and study.signed_plan.tranche_fractions:
            raise Refusal(
                "A step that runs in tranches takes no model package.", code="package_with_tranches"
            )

    def get_basis() -> str:
        draft.step, sheet_id = study.open_step, get_current_sheet_id(user, study)
        if is_model_to_data(study, draft.step) and not request.has_package:
            raise Refusal(
                "The plan is model to data, so a team locks a model package, and the site makes the predictions.",
                code="package_required",
            )
        return sheet_id

    return uploads.create_draft(draft, request, content, attachments, get_basis)


@action("sign_lock")
def sign_lock(
    *, user: User, study: Study, draft: Draft, signature: Signature, outside_knowledge: str = ""
) -> Lock:
    """`outside_knowledge` is what the signer knows of the outcomes from outside the study, if anything."""
    build_lock_statement(user, study, draft)
    if outside_knowledge.strip() and _DENIAL_PATTERN.fullmatch(outside_knowledge):
        raise Refusal(
            f"“{outside_knowledge.strip()}” would be recorded as outside knowledge of outcomes, and make the lock "
            "exploratory. If you know none, declare nothing. Otherwise say what you know.",
            code="outside_knowledge_denied",
        )
    team, signer = get_own_team(user, study), Signer(user, signature)
    declaration_files = {}
    if outside_knowledge.strip():
        declaration_files["declaration"] = seal_file(
            Note(reason=outside_knowledge.strip()), study_id=study.id, kind="note"
        )
    with lock_study(study):
        statement = build_lock_statement(user, study, draft)
        signed = signer.sign(statement)
        if declaration_files:
            exposure.record_exposure(
                study,
                user,
                Exposure.Extent.DECLARED,
                declaration_files["declaration"],
                "declared outside knowledge",
            )
        lock = Lock(
            study=study,
            team=team,
            step=statement.facts["step"],
            number=statement.facts["number"],
            draft=draft,
            file=statement.files["predictions"],
        )
        added_facts = {
            "lock": lock.id,
            "exposures": [exposed.model_dump() for exposed in exposure.list_team_exposures(team)],
            "summaries_read": exposure.list_summary_reads(team),
        }
        lock.entry = statement.append_to_ledger(user, [signed], added_facts, declaration_files)
        lock.save(force_insert=True)
        if lock.step == 3:
            scoring.score_new_model(study, lock)
        return lock
