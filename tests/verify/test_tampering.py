"""Changes by someone with no key, and rewritten history against outside evidence."""

import json
import random
import zipfile

import pytest
from nacl.signing import SigningKey

from studyvault.apps.bundles.selectors import get_site_fingerprint
from studyvault.errors import Refusal
from tests.support.forgery import Forgery, format_findings, get_failures, read_zip, verify_content, write_zip
from tests.support.refusals import raises_refusal

pytestmark = pytest.mark.xdist_group("one study")

FOREIGN_KEY = SigningKey(bytes(32))


def test_a_full_bundle_is_recomputed_in_every_part(bundles):
    report = verify_content(bundles.full)
    assert (report.sound, report.full, report.verdict) == (
        True,
        True,
        "Sound: self-consistent, origin unchecked.",
    )
    assert [finding.check for finding in report.findings if finding.status != "holds"] == [
        "commitments",
        "origin",
    ]
    # Step 1 on two manifests, under the amended plan and explored; Steps 2 and 3 under both plans; a new model.
    assert "(9 recomputed)" in format_findings(report, "holds")
    assert "(6 run)" in format_findings(report, "holds")


@pytest.mark.parametrize("recipient", ["blind", "unblinded", "coordinator"])
def test_other_bundles_are_sound_but_not_full(bundles, recipient):
    report = verify_content(getattr(bundles, recipient), receipts=[bundles.receipt])
    assert (format_findings(report, "fails"), report.full, report.origin) == ("", False, "checked")
    assert ("The split is" in format_findings(report, "holds")) == (recipient == "coordinator")


@pytest.mark.parametrize("chain", ["public", "staff"])
@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda lines: [*lines[:4], lines[4].replace(b'Z\\"', b'z\\"'), *lines[5:]], "it has been edited"),
        (lambda lines: lines[:4] + lines[5:], "dropped or reordered"),
        (lambda lines: [*lines[:4], lines[5], lines[4], *lines[6:]], "dropped or reordered"),
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:-1], lines[-1][:50]], "cannot be read"),
    ],
)
def test_a_changed_chain_is_caught_even_under_a_fresh_index(bundles, chain, change, finding):
    forgery, path = Forgery(bundles.full), f"ledger/{chain}.jsonl"
    forgery.members[path] = b"".join(change(forgery.members[path].splitlines(keepends=True)))
    assert finding in get_failures(forgery.sign_index())
    assert f"{path} has changed" in get_failures(
        write_zip(read_zip(bundles.full) | {path: forgery.members[path]})
    )


def test_a_swapped_file_is_caught_by_its_commitment(bundles):
    forgery = Forgery(bundles.full)
    first, second = (forgery.get_entry("lock.signed", n)["files"]["predictions"] for n in (0, 2))
    forgery.replace_file(first, forgery.read_document(second))
    assert "“predictions” of Alpha's Step 1 lock" in get_failures(forgery.sign_index())


def test_a_file_cannot_hide_its_start_in_the_salt(bundles):
    forgery = Forgery(bundles.blind)
    name = forgery.get_entry("lock.signed")["files"]["upload"]["id"]
    content = forgery.members[f"files/{name}"]
    forgery.index["salts"][name] += content[:30].hex()
    forgery.members[f"files/{name}"] = content[30:]
    assert "is not the file that the ledger commits to" in get_failures(forgery.sign_index())


def test_the_index_covers_every_member(bundles):
    members = read_zip(bundles.blind)
    index = json.loads(members["index.json"])
    assert "has been added" in get_failures(write_zip(members | {"note.txt": b"x"}))
    assert "is missing" in get_failures(
        write_zip({n: data for n, data in members.items() if n != "plans/1.json"})
    )
    assert "its signature" in get_failures(
        write_zip(members | {"index.json": json.dumps(index | {"role": "analyst"})})
    )
    assert get_failures(write_zip(members, zipfile.ZIP_DEFLATED)) == ""


def test_history_rewritten_with_the_servers_key_is_caught_only_by_a_receipt(bundles):
    forgery = Forgery(bundles.blind)
    file = forgery.get_entry("lock.signed")["files"]["upload"]
    forgery.replace_and_recommit(file, "better predictions")
    rewritten = forgery.rewrite_ledger()
    assert get_failures(rewritten, fingerprints=[get_site_fingerprint()]) == ""
    assert "history has been rewritten" in get_failures(rewritten, receipts=[bundles.receipt])


def test_history_cut_short_with_the_servers_key_is_caught_by_a_receipt(bundles):
    forgery = Forgery(bundles.blind)
    del forgery.public[bundles.receipt.position - 1 :]
    assert "beyond the bundle's end" in get_failures(forgery.rewrite_ledger(), receipts=[bundles.receipt])


def test_only_the_key_of_the_index_vouches_for_the_whole(bundles):
    other = Forgery(bundles.blind).sign_index(FOREIGN_KEY)
    assert "not one that you named" in get_failures(other, fingerprints=[get_site_fingerprint()])
    report = verify_content(other, receipts=[bundles.receipt])
    assert (report.sound, report.origin) == (True, "partly checked")
    assert f"signed by another key, {get_site_fingerprint()}" in format_findings(report, "holds")
    assert verify_content(bundles.blind, fingerprints=[get_site_fingerprint()]).origin == "checked"


def test_a_forged_receipt_vouches_for_nothing(bundles):
    forged = bundles.receipt.model_copy(update={"public_key": bytes(FOREIGN_KEY.verify_key).hex()})
    assert "its own signature" in get_failures(
        Forgery(bundles.blind).sign_index(FOREIGN_KEY), receipts=[forged]
    )


def test_unpacking_is_bounded(bundles):
    with raises_refusal("bundle_too_large"):
        verify_content(write_zip({"index.json": b"{}", "files/a": bytes(65 << 20)}, zipfile.ZIP_DEFLATED))
    with raises_refusal("bundle_format_unsupported"):
        verify_content(write_zip({"index.json": b'{"format": 2}'}))
    assert "cut short" in get_failures(bundles.blind[:-100])
    assert "malformed" in get_failures(write_zip({"index.json": b"[" * 100_000}))


def test_no_damage_gives_a_traceback_or_passes(bundles):
    rng, members = random.Random(1), read_zip(bundles.blind)
    for _ in range(60):
        damaged = bytearray(bundles.blind)
        damaged[rng.choice([rng.randrange(len(damaged)), -rng.randrange(1, 1500)])] ^= 1 << rng.randrange(8)
        try:
            report = verify_content(bytes(damaged))
        except Refusal:
            continue
        assert not report.sound or read_zip(bytes(damaged)) == members


def test_names_cannot_forge_a_line(bundles):
    assert "\nok" not in get_failures(write_zip(read_zip(bundles.blind) | {"a\nok\x1b[2J": b""}))
