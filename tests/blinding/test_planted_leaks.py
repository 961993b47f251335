"""The comparison of twins can fail: it detects each of these leaks when it is planted in the running site."""

import hashlib
import io
import zipfile
from contextlib import contextmanager
from unittest import mock

import pytest
import typst
from django.conf import settings
from django.core import mail
from django.http import HttpResponse
from django.urls import get_resolver, path

from studyvault.apps.studies import entitlement
from studyvault.apps.studies.models import Stage
from studyvault.apps.studies.selectors import drafts, exports, submissions
from studyvault.errors import Refusal
from studyvault.tables import write_xlsx
from tests.blinding.comparison import find_differences, get_masks
from tests.blinding.crawler import crawl_site, list_all_routes, list_undeclared_routes
from tests.blinding.scenario import list_scenarios, run_scenario


def list_outcomes(world):
    return [row["status"] for row in world.rows.values()]


def count_cases(world):
    return list_outcomes(world).count("malignant")


def patch_template(content):
    return lambda world: mock.patch.object(
        exports, "export_predictions_template", lambda *_: exports.Download("t", content(world))
    )


def write_zip(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def render_pdf(source):
    return typst.compile(f"#set document(date: none)\n{source}".encode(), ignore_system_fonts=True)


def get_lock_hash(world):
    return world.study.locks.first().entry.hash


def leak_in_header(world):
    original = HttpResponse.__init__

    def init_with_etag(self, *args, **kwargs):
        original(self, *args, **kwargs)
        self["ETag"] = count_cases(world)

    return mock.patch.object(HttpResponse, "__init__", init_with_etag)


def leak_in_draft_check(world):
    return mock.patch(
        "studyvault.apps.studies.tasks.drafts.describe_predictions",
        lambda _: [f"{count_cases(world)} of your codes are cases."],
    )


def leak_in_refusal(world):
    return mock.patch.object(
        submissions,
        "get_current_sheet_id",
        side_effect=Refusal(f"Not for {list_outcomes(world)[1:9]}", code="planted_leak"),
    )


def leak_in_status(world):
    return mock.patch.object(drafts, "can_see_draft", return_value=count_cases(world) > 38)


@contextmanager
def leak_in_email(world):
    mail.send_mail("A reminder", f"{count_cases(world)} cases await you.", None, [world.ada.email])
    yield
    mail.outbox.pop()


def patch_file_kind(kind):
    return lambda world: mock.patch.dict(
        entitlement.FILE_KINDS, {kind: entitlement.FileKind(lambda *_: True, reveals_outcomes=True)}
    )


LEAKS = {
    "an embargoed result that opens": ("study:file", patch_file_kind("result")),
    "the work of an unblinded teammate": (
        "study:lock$",
        lambda world: mock.patch.object(entitlement.Viewer, "_is_exposed_to", return_value=True),
    ),
    "a count in a header": ("study:plan", leak_in_header),
    "a count in a draft's check": ("study:upload", leak_in_draft_check),
    "outcomes in a refusal": ("study:template", leak_in_refusal),
    "a status that follows a count": ("study:problems", leak_in_status),
    "a count in an e-mail": ("study:plan", leak_in_email),
    "a bare hash of the outcomes": (
        "study:template",
        patch_template(
            lambda world: hashlib.sha256(repr(list_outcomes(world)).encode()).hexdigest().encode()
        ),
    ),
    "a file's name in a ZIP": (
        "study:template",
        patch_template(lambda world: write_zip(f"{count_cases(world)}.csv", b"")),
    ),
    "a workbook in a ZIP": (
        "study:template",
        patch_template(
            lambda world: write_zip("a.xlsx", write_xlsx({"Sheet": (["n"], [[count_cases(world)]])}))
        ),
    ),
    "a word in a PDF": (
        "study:template",
        patch_template(lambda world: render_pdf(f"{count_cases(world)} cases")),
    ),
    "a bar in a PDF": (
        "study:template",
        patch_template(lambda world: render_pdf(f"#rect(width: {count_cases(world)}pt)")),
    ),
}
HARMLESS = {
    "a known hash in a ZIP": (
        "study:template",
        patch_template(lambda world: write_zip("head.txt", get_lock_hash(world))),
    ),
    "a known hash in a PDF": (
        "study:template",
        patch_template(lambda world: render_pdf(f"`{get_lock_hash(world)}`")),
    ),
}


@pytest.mark.long
def test_planted_leaks_are_found_and_known_hashes_are_not(db):
    recordings, crawls = {}, {}
    for is_second in (False, True):
        stages = run_scenario(list_scenarios()[0], is_second=is_second, recordings=recordings, core_only=True)
        world = next(world for world in stages if world.study.stage == Stage.STEP2_OPEN)
        for index, (name, (route_pattern, plant)) in enumerate((LEAKS | HARMLESS).items()):
            world.source.seed = index + 1
            with plant(world):
                crawls.setdefault(name, []).append(
                    (crawl_site(world, "investigator", route_pattern=route_pattern), get_masks(world))
                )
        stages.close()
    assert {name for name, pair in crawls.items() if find_differences(*pair)} == LEAKS.keys()
    for name in HARMLESS:
        assert crawls[name][0][0] != crawls[name][1][0]


@pytest.mark.parametrize(
    ("pattern", "missing_declarations"),
    [
        ("peek/", ["a rule"]),
        ("studies/<study_id>/peek/<int:nobody_fills_this>/", ["values for <nobody_fills_this>", "a rule"]),
    ],
)
def test_a_new_route_cannot_escape(monkeypatch, pattern, missing_declarations):
    monkeypatch.delenv("BLINDING_ROUTES", raising=False)
    table = get_resolver(settings.ROOT_URLCONF)
    monkeypatch.setattr(
        table, "url_patterns", [*table.url_patterns, path(pattern, HttpResponse, name="peek")]
    )
    assert list_all_routes()[-1].list_missing_declarations() == missing_declarations
    assert "peek needs a rule in tests/blinding/apps" in list_undeclared_routes()
