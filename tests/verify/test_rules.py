"""A server that breaks the protocol, and signs a valid chain over the result."""

import pytest

from tests.support.forgery import Forgery, forge_split, get_failures

pytestmark = pytest.mark.xdist_group("one study")


def get_request(forgery, number=0):
    return forgery.get_entry("result.stored", number)["facts"]["request"]


def forge_result(forgery):
    file = forgery.get_entry("result.stored")["files"]["result"]
    results = forgery.read_document(file)
    results["models"][0]["binary"]["windows"][0]["auc"]["value"] += 1e-6
    forgery.replace_and_recommit(file, results)


def leak_outcome_in_release(forgery):
    file = next(
        file
        for name, file in forgery.get_entry("stage.step2_opened")["files"].items()
        if name[:8] == "release/"
    )
    sheet = forgery.read_document(file)
    sheet["columns"]["outcome"][sheet["columns"]["part"].index("validation")] = "case"
    forgery.replace_and_recommit(file, sheet)


def forge_design_counts(forgery):
    file = forgery.get_entry("manifest.adopted")["files"]["outline"]
    outline = forgery.read_document(file)
    outline["design"]["total"]["cases_within"][3] += 1
    forgery.replace_and_recommit(file, outline)


def forge_summary(forgery):
    file = forgery.get_entry("stage.results_released")["files"]["summary"]
    summary = forgery.read_document(file)
    summary["steps"][0]["rows"][0]["figures"][2]["value"] = 0.999
    forgery.replace_and_recommit(file, summary)


def forge_formula(forgery):
    file = forgery.get_entry("lock.signed")["files"]["predictions"]
    predictions = forgery.read_document(file)
    predictions["model"]["formula"] = "score = 3 * m"
    forgery.replace_and_recommit(file, predictions)


def move_lock_after_step(forgery):
    lock = forgery.get_entry("lock.signed", 1)
    forgery.public.remove(lock)
    forgery.public.insert(forgery.public.index(forgery.get_entry("stage.step2_opened")) + 1, lock)


def release_early(forgery):
    files = forgery.get_entry("stage.step2_opened")["files"]
    forgery.get_entry("stage.step1_opened")["files"] |= {
        name: files[name] for name in files if name[:8] == "release/"
    }


def repeat_signer(forgery):
    signatures = forgery.get_entry("stage.step2_opened")["signatures"]
    signatures[1] = signatures[0]


def use_rival_signature(forgery):
    forgery.get_entry("lock.signed")["signatures"] = forgery.get_entry("lock.signed", 2)["signatures"]


def hide_statistician_exposure(forgery):
    forgery.get_entry("plan.amended")["facts"]["statisticians_exposed"] = []


def change_commitment(forgery):
    entry = forgery.get_entry("result.stored")
    entry["files"][f"input/{entry['facts']['request']['manifest']}"]["commitment"] = "0" * 64


def omit_manifest(forgery):
    file = forgery.get_entry("plan.signed")["files"]["manifest"]
    forgery.remove_file(file)
    forgery.index["withdrawn"].append(file["id"])


def mark_predictions_redacted(forgery):
    file = forgery.get_entry("lock.signed")["files"]["predictions"]
    del forgery.index["salts"][file["id"]]
    forgery.index["redacted"].append(file["id"])


def downgrade_last_result(forgery):
    entry = forgery.get_entry("result.stored", -1)
    del entry["facts"]["method_version"]
    forgery.replace_and_recommit(
        entry["files"]["result"], forgery.read_document(entry["files"]["result"]) | {"method_version": 1}
    )


def claim_rescoring(forgery, original_version):
    original = forgery.get_entry("result.stored")["facts"]
    original["method_version"] = original_version
    forgery.get_entry("result.stored", -1)["facts"]["rescores"] = original["result"]


FULL_BUNDLE_FORGERIES = [
    (downgrade_last_result, "has method version 1, but follows a result of version 2"),
    (lambda forgery: claim_rescoring(forgery, 2), "not an earlier one of a lower method version"),
    (lambda forgery: claim_rescoring(forgery, 1), "but has another request"),
    (
        lambda forgery: forgery.get_entry("stage.results_released")["facts"]["basis"].pop("method_version"),
        "results of another",
    ),
    (forge_result, "auc.value: stored"),
    (forge_split, "The split is wrong"),
    (leak_outcome_in_release, "releases: File “release/2/"),
    (forge_design_counts, "not what its inputs give"),
    (forge_summary, "releases: File “summary”"),
    (forge_formula, "misstates whether its model"),
    (change_commitment, "another commitment"),
    (omit_manifest, "no withdrawal accounts"),
    (mark_predictions_redacted, "no withdrawal accounts"),
    (
        lambda forgery: forgery.remove_file(forgery.get_entry("plan.signed")["files"]["seed"]),
        "which a full bundle must have",
    ),
    (lambda forgery: get_request(forgery)["locks"].pop(), "leaves out Beta's Step 1 lock"),
    (lambda forgery: get_request(forgery)["locks"][1].update(primary=True), "misstates Alpha's Step 1 lock"),
    (lambda forgery: get_request(forgery)["locks"][1].update(exposures=[]), "misstates Alpha's Step 1 lock"),
    (
        lambda forgery: get_request(forgery)["locks"].append(get_request(forgery)["locks"][0] | {"id": "x"}),
        "no team locked",
    ),
    (lambda forgery: get_request(forgery)["plan"].update(alpha=0.2), "is labelled planned"),
    (lambda forgery: get_request(forgery).update(seed=1), "the seed that the first plan fixed"),
    (
        lambda forgery: forgery.get_entry("lock.signed").update(anchor=forgery.staff[0]["original_hash"]),
        "disagree about what came before",
    ),
]
BLIND_BUNDLE_FORGERIES = [
    (move_lock_after_step, "while its step was not open"),
    (release_early, "before its stage"),
    (repeat_signer, "signed twice by one person"),
    (use_rival_signature, "whose roles it needs"),
    (hide_statistician_exposure, "leaves out a statistician"),
    (mark_predictions_redacted, "no withdrawal accounts"),
    (lambda forgery: forgery.get_entry("stage.closed")["signatures"].pop(), "whose roles it needs"),
    (
        lambda forgery: forgery.get_entry("lock.signed")["added"].append("predictions"),
        "its signers were not shown",
    ),
    (lambda forgery: forgery.get_entry("lock.signed", 1)["facts"].update(number=1), "numbered out of turn"),
    (
        lambda forgery: forgery.get_entry("lock.signed", 4)["facts"]["exposures"].pop(),
        "leaves out an exposure",
    ),
    (
        lambda forgery: forgery.public.remove(forgery.get_entry("stage.step1_closed")),
        "not the stage that the plan calls for",
    ),
    (lambda forgery: forgery.public.remove(forgery.get_entry("members.changed")), "nobody signed for"),
    (lambda forgery: forgery.public.remove(forgery.get_entry("lock.signed", 2)), "record as absent exactly"),
    (lambda forgery: forgery.members.update({"plans/1.json": b"{}"}), "not the plan in the ledger"),
    (lambda forgery: forgery.get_entry("lock.signed")["facts"].pop("step"), "malformed"),
]


def test_rewriting_alone_changes_nothing(bundles):
    forgery = Forgery(bundles.full)
    heads = dict(forgery.index["heads"])
    assert get_failures(forgery.rewrite_ledger()) == ""
    assert forgery.index["heads"] == heads


@pytest.mark.parametrize(
    ("recipient", "forge", "finding"),
    [("full", *case) for case in FULL_BUNDLE_FORGERIES]
    + [("blind", *case) for case in BLIND_BUNDLE_FORGERIES],
)
def test_each_forgery_is_reported(bundles, recipient, forge, finding):
    forgery = Forgery(getattr(bundles, recipient))
    forge(forgery)
    assert finding in get_failures(forgery.rewrite_ledger())


def test_a_statement_cannot_change_under_its_signatures(bundles):
    forgery = Forgery(bundles.blind)
    forgery.replace_and_recommit(forgery.get_entry("lock.signed")["files"]["upload"], "other")
    assert "not the statement that was signed" in get_failures(forgery.rewrite_ledger(statements=False))
