"""Model-to-data studies: the site applies each locked package to measurements that the teams never get."""

import csv
import io
import pickle  # noqa: TID251 (only the sandbox loads it)
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from studyvault.apps.jobs.models import Job
from studyvault.apps.packages.selectors import iter_locked_packages
from studyvault.apps.reports.presenters.report import compose_report
from studyvault.apps.studies import gate
from studyvault.apps.studies.entitlement import Viewer, can_job_open
from studyvault.apps.studies.models import Stage
from studyvault.apps.vault.models import SealedFile
from studyvault.cli import main
from studyvault.evaluation import Results
from studyvault.packages.runtimes import Runtimes
from studyvault.records.drafts import MappedColumn, Mapping
from studyvault.records.model import Model
from studyvault.tables import write_csv
from tests.blinding.comparison import find_differences, get_masks
from tests.blinding.crawler import crawl_site
from tests.blinding.scenario import Scenario, run_scenario
from tests.support.archives import build_zip
from tests.support.bundles import export_bundle, withdraw_specimens
from tests.support.forgery import Forgery, format_findings, get_failures, verify_content
from tests.support.measurements import (
    list_sets,
    load_set,
    propose_upload,
    share_measurements,
    upload_measurements,
)
from tests.support.packages import (
    check_package,
    lock_package,
    packages_enabled,  # noqa: F401
    requires_bubblewrap,
    write_package,
)
from tests.support.refusals import raises_refusal
from tests.support.shared import get_shared_path
from tests.support.transactions import run_commit_callbacks
from tests.support.world import World

pytestmark = [requires_bubblewrap, pytest.mark.long, pytest.mark.usefixtures("packages_enabled", "db")]

PLAN = {"model_to_data": True, "require_registration": False, "resamples": 200}
MODEL = Model(name="Package", description="A test.", cutoff=0.5)
TRIAL_DATA = write_csv(["m"], [[value] for value in (0.1, 0.5, 0.9, 1.3, 1.7, 2.1)])
MARKERS = ["HE4", "CA125", "Age"]
FIT_GLM = """d <- read.csv("training.csv")
fit <- glm(case ~ log(HE4) + log(CA125) + Age, binomial, d)
saveRDS(fit, "model.rds")
cat(sprintf("%.17g", predict(fit, read.csv("validation.csv"), type = "response")))
"""
PREDICT_GLM = """paths <- commandArgs(TRUE)
d <- read.csv(paths[1])
write.csv(data.frame(id = d$id, score = predict(readRDS("model.rds"), d, type = "response")), paths[2])
"""
PREDICT_PIPELINE = """import csv, pickle, sys
_, *rows = csv.reader(open(sys.argv[1]))
scores = pickle.load(open("model.pkl", "rb")).predict_proba([[float(x or "nan") for x in row[1:]] for row in rows])
with open(sys.argv[2], "w") as output:
    csv.writer(output).writerows([("id", "score"), *zip([row[0] for row in rows], scores[:, 1].tolist())])
"""


def share_marker(world, offset=0):
    share_measurements(
        world, write_csv(["tube", "m"], [[tube, row["m"] + offset] for tube, row in world.rows.items()])
    )


def read_results(world):
    return gate.load_document(
        Results, world.statistician, world.study.results.latest("created_at").file, "test"
    )


def test_a_glm_and_a_pipeline_are_scored_as_computed_directly_on_the_soochow_data(tmp_path):
    patients = csv.DictReader(io.StringIO(get_shared_path("data/soochow-ovarian/soochow.csv").read_text()))
    rows = {f"P-{row['SUBJECT_ID']}": {name: row[name] for name in ("TYPE", *MARKERS)} for row in patients}
    mapping = Mapping(
        source_id="tube", outcome="TYPE", case=["0"], columns=[MappedColumn(name="Age", release="step2")]
    )
    world = World.build(rows, mapping)
    world.sign_plan(**PLAN, step1=False, failure_limit=0.3)
    world.advance_stage(reason="Age is known to every lab")
    table = write_csv(
        ["tube", "HE4", "CA125"], [[tube, row["HE4"], row["CA125"]] for tube, row in rows.items()]
    )
    upload = upload_measurements(world, table)
    world.approve_proposal(propose_upload(world, upload), reason="Values are missing only in cases")

    release, source_ids = world.read_release(world.ada), world.get_source_ids(world.alpha)
    parts = dict(zip(release.text("code"), release.text("part"), strict=True))
    assert set(load_set(world, world.ada).keys) == {
        code for code, part in parts.items() if part == "training"
    }
    data = {}
    for name in ("training", "validation"):
        selected = [rows[source_ids[code]] for code, part in parts.items() if part == name]
        data[name] = np.array(
            [[row["TYPE"] == "0", *(float(row[m] or "nan") for m in MARKERS)] for row in selected]
        )
        (tmp_path / f"{name}.csv").write_bytes(write_csv(["case", *MARKERS], data[name].tolist()))

    output = subprocess.run(
        ["Rscript", "-"], input=FIT_GLM, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    pipeline = make_pipeline(
        SimpleImputer(strategy="median"), FunctionTransformer(np.log), StandardScaler(), LogisticRegression()
    )
    pipeline.fit(data["training"][:, 1:], data["training"][:, 0])
    expected_scores = {
        "Alpha": np.array(output.stdout.replace("NA", "nan").split(), float),
        "Beta": pipeline.predict_proba(data["validation"][:, 1:])[:, 1],
    }
    packages = {
        world.ada: ("r", {"predict": PREDICT_GLM, "model.rds": (tmp_path / "model.rds").read_bytes()}),
        world.bea: ("python", {"predict": PREDICT_PIPELINE, "model.pkl": pickle.dumps(pipeline)}),
    }
    for user, (runtime, files) in packages.items():
        package = build_zip(
            files | {"model.toml": f'runtime = "{runtime}"\nscript = "predict"\nmarkers = {MARKERS}'}
        )
        lock_package(world, user, package, (tmp_path / "training.csv").read_bytes(), MODEL)
    world.advance_stage()

    models = {model.team: model for model in read_results(world).models}
    for team, scores in expected_scores.items():
        is_case, scores = data["validation"][~np.isnan(scores), 0] == 1, scores[~np.isnan(scores)]
        figures = models[team].binary.primary
        assert (models[team].confirmatory, models[team].reproduced) == (True, True)
        assert figures.auc.value == pytest.approx(roc_auc_score(is_case, scores), abs=1e-12)
        assert (figures.sensitivity.k, figures.sensitivity.n) == (
            (scores[is_case] >= 0.5).sum(),
            is_case.sum(),
        )
        assert (figures.specificity.k, figures.specificity.n) == (
            (scores[~is_case] < 0.5).sum(),
            (~is_case).sum(),
        )

    (tmp_path / "bundle.zip").write_bytes(export_bundle(world, world.statistician))
    result = CliRunner().invoke(main, ["verify", str(tmp_path / "bundle.zip"), "--run-packages"])
    assert result.exit_code == 0, result.output
    assert result.output.count(f"it is frozen, and gives all {len(data['validation'])} predictions") == 2


def test_a_crash_is_a_failed_assay_and_the_verifier_detects_altered_predictions(world, packages_enabled):  # noqa: F811
    world.advance_to(Stage.STEP1_OPEN, **PLAN, minimum_sensitivity=0.3, minimum_specificity=0.3)
    share_marker(world)
    assert list_sets(world, world.ada) == []
    with raises_refusal("package_required"):
        world.lock_default_model(world.ada)
    _, report = check_package(world, world.ada, write_package(markers=["m", "n"]), TRIAL_DATA, MODEL)
    assert "could not give the package “n”" in str(report.problems[0])
    _, report = check_package(
        world, world.ada, write_package(score="int(m)"), TRIAL_DATA, MODEL.model_copy(update={"cutoff": None})
    )
    assert "will NOT meet the plan's success criterion" in " ".join(report.notes)
    assert "FAILS when a marker's value is blank" in " ".join(report.notes)
    lock_package(
        world, world.ada, write_package(prelude="assert len(rows) < 50, 'canary'"), TRIAL_DATA, MODEL
    )
    lock_package(world, world.bea, write_package(), TRIAL_DATA, MODEL)
    world.advance_stage()

    crashed, scored = sorted(
        (model for model in read_results(world).models if model.team), key=lambda model: model.team
    )
    assert (sum(group.unscored for group in crashed.unscored), crashed.binary.primary.auc.value) == (
        120,
        None,
    )
    assert scored.binary.primary.auc.value > 0.7
    assert len(packages_enabled) == 2 and min(packages_enabled) > 0
    job = Job.objects.get(kind="apply_package", subject_id=world.alpha.locks.get().id)
    readable = {(file.kind, file.team_id) for file in SealedFile.objects.all() if can_job_open(job, file)}
    assert readable == {(kind, world.alpha.id) for kind in ("team_work", "release", "measurements")}

    bundle = export_bundle(world, world.statistician)
    assert "it failed as on the site" in format_findings(
        verify_content(bundle, runtimes=Runtimes()), "unchecked"
    )
    for field, evidence, expected in [
        ("markers", {}, "not from its model and the shared measurements"),
        ("scores", {"runtimes": Runtimes()}, "1 of 120 predictions differ"),
    ]:
        forgery = Forgery(bundle)
        files = (forgery.get_entry("package.applied", index)["files"]["predictions"] for index in (0, 1))
        file = next(file for file in files if forgery.read_document(file)["reproduced"])
        document = forgery.read_document(file)
        document[field].get("m", document[field])["values"][0] *= 1.001
        forgery.replace_and_recommit(file, document)
        assert expected in get_failures(forgery.rewrite_ledger(), **evidence)

    world.advance_stage()
    assert len(load_set(world, world.ada).keys) == 60
    withdraw_specimens(world, "SRC-0001")
    world.advance_stage(absent=dict.fromkeys((world.alpha.id, world.beta.id), "No Step 2 model"))
    world.advance_to(Stage.STEP3)
    world.unblind_user(world.alan)
    (blind,), (unblinded,) = (
        iter_locked_packages(Viewer(user, world.study.id)) for user in (world.ada, world.alan)
    )
    assert blind.application is None
    assert "canary" in unblinded.application.log
    report_texts = {
        user: str(compose_report(Viewer(user, world.study.id))) for user in (world.statistician, world.ada)
    }
    assert "canary" in report_texts[world.statistician] and "canary" not in report_texts[world.ada]
    for user in (world.statistician, world.ada, world.alan):
        report = verify_content(export_bundle(world, user))
        assert report.sound, format_findings(report, "fails")


def test_a_blind_team_gets_the_same_responses_however_its_package_fails():
    """The two studies differ in their outcomes and their measurements, and so in how the package fails."""
    package = write_package(
        prelude="print(values)\nif len(rows) > 50:\n    sys.exit(3) if values[0] < 100 else rows.pop()"
    )
    routes = r"^(study|api):(packages|measurements|overview$|status|team|own_team|jobs?$|"
    routes += "locks?|ledger|summary|results$|entry|drafts?$)"
    scenario, recordings, crawls, errors = Scenario("packages", plan=PLAN | {"step2": False}), {}, [], set()
    for is_second in (False, True):
        stages = run_scenario(scenario, is_second=is_second, recordings=recordings, core_only=True)
        world, reason = next(stages), "Age is known to every lab" * is_second
        steps = [
            lambda world=world: world.sign_plan(**scenario.plan),
            lambda world=world, reason=reason: world.advance_stage(reason=reason),
            lambda world=world, offset=1000 * is_second: share_marker(world, offset),
            lambda world=world: lock_package(world, world.ada, package, TRIAL_DATA, MODEL),
            lambda world=world: world.advance_stage(absent={world.beta.id: "No model"}),
            world.advance_stage,
        ]
        for index, step in enumerate(steps):
            world.source.reseed(f"package step {index}")
            with run_commit_callbacks():
                step()
        crawls.append((crawl_site(world, "investigator", route_pattern=routes), get_masks(world)))
        errors |= {
            item.application.error
            for item in iter_locked_packages(Viewer(world.statistician, world.study.id))
        }
        stages.close()
    assert len(errors - {""}) == 2
    assert not find_differences(*crawls)
