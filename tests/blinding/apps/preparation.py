"""Size, sampling, plates and precision. Alpha's tubes are laid out, and Beta's are not."""

from django.core.files.uploadedfile import SimpleUploadedFile

from studyvault.apps.preparation.actions import layouts, samples, shipments, sizes
from studyvault.apps.preparation.documents.layouts import LayoutSettings
from studyvault.apps.preparation.documents.samples import ControlSource, SampleDesign
from studyvault.apps.preparation.documents.sizes import CutoffQuestion
from studyvault.apps.studies.models import Stage
from studyvault.tables import write_csv
from tests.blinding.rules import NO_ONE, STAFF, TEAM, allow, get_latest_ids

ORDER = 50
# A layout is balanced on hidden outcomes. The preparation app's tests show that it reveals none of them.
REPLAYED = ["studyvault.apps.preparation.computations.layouts.run_order"]
SETUP, STEP1_OPEN, STEP1_CLOSED, STEP2_OPEN, STEP2_CLOSED, RELEASED, STEP3, CLOSED = Stage


def size_and_sample(world):
    question = CutoffQuestion(
        least_sensitivity=0.5, hoped_sensitivity=0.9, least_specificity=0.5, hoped_specificity=0.9
    )
    size = sizes.request_size(**world.get_action_kwargs(world.coordinator), question=question)
    mapping = world.scenario.mapping
    if not mapping.time:
        sizes.apply_size_to_plan(**world.get_action_kwargs(world.statistician), sizing=size)
    rows = [
        [source_id, "2001-01-01", "2002-02-02" if str(row[mapping.outcome]) in mapping.case else None]
        for source_id, row in world.rows.items()
    ]
    groups = [ControlSource(name="all", ratio=1)]
    design = SampleDesign(specimen="tube", subject="tube", drawn="drawn", diagnosed="found", groups=groups)
    cohort = write_csv(["tube", "drawn", "found"], rows)
    samples.draw_sample(
        **world.get_action_kwargs(world.coordinator), content=cohort, file_name="c.csv", design=design
    )


def lay_out_plates(world):
    settings = LayoutSettings(size=48, duplicates=6, pooled=1, reserved=["A1"])
    world.approve_proposal(
        layouts.propose_layout(
            **world.get_action_kwargs(world.coordinator), teams=[world.alpha], settings=settings
        )
    )


def record_arrivals(world):
    """Alan knows some outcomes, and his record follows them."""
    source_ids, mapping = world.get_source_ids(world.alpha), world.scenario.mapping
    shipments.record_arrivals(**world.get_action_kwargs(world.ada), missing=list(source_ids)[:2])
    cases = [
        code
        for code, source_id in source_ids.items()
        if str(world.rows.get(source_id, {}).get(mapping.outcome)) in mapping.case
    ]
    shipments.record_arrivals(**world.get_action_kwargs(world.alan), failed=cases)


def _build_arrival_requests(world, user):
    listed = SimpleUploadedFile("list.csv", b"code,status\nAA-22222222,arrived\n")
    return [
        {"method": "POST", "data": {"missing": "AA-22222222"}},
        {"method": "POST", "data": {"upload": "1", "file": listed}},
        {"method": "GET", "query_params": {"plate": "2"}},
    ]


def _build_api_arrival_requests(world, user):
    return [{"method": "PUT", "data": {"failed": []}, "content_type": "application/json"}]


STEPS = {SETUP: [size_and_sample], STEP1_CLOSED: [record_arrivals]}
BEFORE = {STEP1_OPEN: [lay_out_plates]}
PARAMETERS = {
    "aim": lambda world: ["cutoff"],
    "size_id": lambda world: get_latest_ids(world.study.sizings.all(), lambda size: 0),
    "sample_id": lambda world: get_latest_ids(world.study.samples.all(), lambda sample: 0),
    "layout_file": lambda world: ["shipping-list.csv", "pick-list.csv"],
    "shipment_file": lambda world: [
        "shipping-list.csv",
        "plate-map.pdf",
        "plate-map.xlsx",
        "pick-list.csv",
        "labels-a4-1.pdf",
    ],
}
REQUESTS = {
    "study:shipment": _build_arrival_requests,
    "api:preparation.shipment": _build_api_arrival_requests,
}

COORDINATOR, STAFF_ONLY = allow("coordinator"), allow(STAFF)
OUTCOME_HOLDERS = COORDINATOR | allow("statistician", STEP1_OPEN)
LAB = allow(TEAM, STEP1_OPEN)
_PAGE_AND_API_RULES = {
    **dict.fromkeys(["size", "assay_precision"], STAFF_ONLY),
    "size_to_plan": allow("statistician", until=SETUP),
    "sample": OUTCOME_HOLDERS,
    **dict.fromkeys(["repeat_sample", "sample_file"], COORDINATOR),
    "use_sample": allow("coordinator", until=SETUP),
    **dict.fromkeys(["layout", "layout_file"], allow(STAFF, STEP1_OPEN)),
    "flow": STAFF_ONLY,
    **dict.fromkeys(["shipment", "shipment_file"], LAB),
}
ROUTES = {
    **{f"study:{name}": people for name, people in _PAGE_AND_API_RULES.items()},
    **{f"api:preparation.{name}": people for name, people in _PAGE_AND_API_RULES.items()},
    **dict.fromkeys(["study:preparation", "study:ask_size"], STAFF_ONLY),
    "study:upload_cohort": COORDINATOR,
    # It is served only between the plan's signing and the first step, when there is no crawl.
    "study:lay_out": NO_ONE,
    **dict.fromkeys(["api:preparation.ask_size", "api:preparation.sizes"], STAFF_ONLY),
    "api:preparation.samples": {"GET": STAFF_ONLY},
    "api:preparation.draw_sample": {"POST": COORDINATOR},
    **{
        f"api:preparation.{name}": COORDINATOR
        for name in ("redraw_sample", "propose_layout", "propose_labels")
    },
    **dict.fromkeys(["api:preparation.record_arrivals", "api:preparation.upload_arrivals"], LAB),
}
KINDS = {
    "cohort": COORDINATOR,
    **dict.fromkeys(["sample", "layout"], OUTCOME_HOLDERS),
    **dict.fromkeys(["plate_map", "arrivals"], OUTCOME_HOLDERS | LAB),
    "precision": allow(STAFF, STEP1_CLOSED) | allow("teammate", STEP3) | allow("analyst", CLOSED),
}
FIELDS = {
    "preparation.Sizing": {"id": "id study author job", "time": "created_at", "public": "question answer"},
    "preparation.Sample": {"id": "id study author files job repeats draft", "time": "created_at"},
    "preparation.Layout": {"id": "id team plates drawing entry", "time": "created_at"},
    "preparation.Arrival": {"id": "id layout file entry", "time": "created_at"},
    "preparation.Precision": {"id": "id study job file", "time": "created_at", "state": "step"},
}
