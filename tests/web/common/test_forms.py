from studyvault.records.plan import Plan
from studyvault.records.plan_fields import Subgroup
from studyvault.web.common.forms.records import RecordForm
from tests.support.study_pages import build_post_data


def test_record_form_round_trips_a_plan():
    plan = Plan(
        comparator="CA 1", comparator_cutoff=3.5, subgroups=[Subgroup(column="age", split_at=60)], strata=[]
    )
    choices = {"numeric_columns": ["CA 1"]}
    form = RecordForm(Plan, build_post_data(RecordForm(Plan, None, plan, choices)), plan, choices)
    assert form.is_valid() and form.record == plan


def test_record_form_errors_name_the_item_and_part_in_plain_words():
    plan = Plan()
    data = build_post_data(RecordForm(Plan, None, plan))
    data |= {"training_fraction": 1.5, "subgroups": "site\nage | sixty", "time_windows": "365, 1.5"}
    assert RecordForm(Plan, data, plan).errors == {
        "training_fraction": ["It must be less than 1.0."],
        "subgroups": [
            f"Item 2, “{Subgroup.model_fields['split_at'].title}”: It must be a number, such as 0.5."
        ],
        "time_windows": ["Item 2: It must be a whole number, such as 20."],
    }
