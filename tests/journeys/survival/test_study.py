from studyvault.apps.studies import analyses
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import results
from studyvault.demo import survival_study
from studyvault.demo.driver import StudyDriver
from studyvault.display.fields import tabulate_settings
from studyvault.records.drafts import MappedColumn
from studyvault.records.model import Model
from studyvault.records.plan import Plan
from studyvault.web.common.forms.records import RecordForm
from tests.support.refusals import raises_refusal
from tests.support.world import MAPPING, World, simulate_specimens


def test_the_demo_study_is_finished_with_two_external_cohorts(db):
    study = survival_study.build_survival_study(lambda _: None)
    assert study.stage == Stage.CLOSED
    model = results.read_result(StudyDriver(study).statistician, analyses.list_main_results(study)[1]).models[
        0
    ]
    assert model.confirmatory and 0.6 < model.internal_estimate < model.survival.training.harrell_c.value
    assert {cohort.label: cohort.subjects for cohort in model.survival.cohorts} == {
        "Centre B": 90,
        "Centre C": 70,
    }


def test_a_validation_cohort_of_nearly_all_cases_stops_the_release_of_the_split(db):
    rows = simulate_specimens()
    for row in [row for row in rows.values() if row["status"] == "malignant"][:38]:
        row["centre"] = "South"
    for row in [row for row in rows.values() if row["group"] == "general"][:3]:
        row["centre"] = "South"
    rows = {source_id: row | {"centre": row.get("centre", "North")} for source_id, row in rows.items()}
    columns = [*MAPPING.columns, MappedColumn(name="centre", role="site")]
    world = World.build(rows, MAPPING.model_copy(update={"columns": columns}))
    world.sign_plan(step1=False, split_by="site", training_cohorts=["North"])
    with raises_refusal("leak_detected", columns=["centre", "part"]):
        world.advance_stage()


def test_forms_and_tables_have_only_the_settings_of_their_outcome():
    plan = Plan(outcome="survival", horizon=5, strata=["outcome"])
    form = RecordForm(Plan, None, plan)
    assert {"horizon", "minimum_c"} <= form.fields.keys() - RecordForm(Plan, None, Plan()).fields.keys()
    assert not {"outcome", "minimum_auc", "time_windows", "pooled_model"} & form.fields.keys()
    posted = RecordForm(Plan, {field.name: field.value() for field in form}, plan)
    assert posted.is_valid() and posted.record == plan
    rendered = str(tabulate_settings(plan)) + str(RecordForm(Model, None, outcome="survival"))
    assert "Harrell's C" in rendered and "risk_bounds" in rendered
    assert not [word for word in ("AUC", "ensitivity", "mean case", "ut-off") if word in rendered]
