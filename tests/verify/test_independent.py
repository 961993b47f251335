"""A second verifier, written from docs/bundle.md. It imports nothing of StudyVault's."""

import hashlib
import hmac
import json
import math
from fractions import Fraction

import pytest
from nacl.signing import VerifyKey
from rfc8785 import dumps

from tests.support.forgery import Forgery, forge_split, read_zip

pytestmark = pytest.mark.xdist_group("one study")


def compute_digest(data):
    return hashlib.sha256(data).hexdigest()


def check_signature(fields, signature):
    VerifyKey(bytes.fromhex(fields["public_key"])).verify(dumps(fields), bytes.fromhex(signature))


def read_chain(members, index, chain):
    previous, headers = "0" * 64, []
    for position, line in enumerate(map(json.loads, members[f"ledger/{chain}.jsonl"].splitlines()), 1):
        header = json.loads(line["text"])
        assert (header["position"], header["previous"]) == (position, previous)
        previous = compute_digest(line["text"].encode())
        head = {"format": 1, "study": index["study"], "chain": chain, "position": position, "hash": previous}
        check_signature(head | {"public_key": line["public_key"]}, line["signature"])
        signed_fields = {
            part: {name: value for name, value in header[part].items() if name not in header["added"]}
            for part in ("facts", "files")
        }
        statement = dumps(signed_fields | {"study": header["study"], "event": header["event"]})
        assert all(signed["digest"] == compute_digest(statement) for signed in header["signatures"])
        headers.append(header)
    assert index["heads"][chain] == {"position": len(headers), "hash": previous}
    return headers


def draw_training_specimens(manifest, plan, seed):
    def get_cells(role):
        columns = [
            column["levels"] or column["numbers"]["values"]
            for column in manifest["columns"]
            if column["role"] == role
        ]
        return (
            ["" if cell is None else cell for cell in columns[0]]
            if columns
            else [""] * len(manifest["subjects"])
        )

    def get_window(outcome, days):
        inside = outcome == "case" and days != "" and days >= 0
        return next((str(n) for n, bound in enumerate(plan["time_windows"]) if inside and bound >= days), "")

    units = [
        level or subject
        for level, subject in zip(get_cells("matched_set"), manifest["subjects"], strict=True)
    ]
    values = {
        "outcome": manifest["outcomes"],
        "time_window": list(map(get_window, manifest["outcomes"], get_cells("days"), strict=False)),
        "control_group": get_cells("control_group"),
        "site": get_cells("site"),
    }
    stratum = {
        unit: [
            sorted({cell for cell, owner in zip(column, units, strict=True) if owner == unit})
            for name, column in values.items()
            if name in plan["strata"]
        ]
        for unit in units
    }
    training = set()
    for unit in sorted(stratum, key=lambda unit: (stratum[unit], hmac.digest(seed, unit.encode(), "sha256"))):
        unit_count = sum(other <= stratum[unit] for other in stratum.values())
        if len(training) < math.floor(unit_count * Fraction(str(plan["training_fraction"])) + Fraction(1, 2)):
            training.add(unit)
    return sorted(name for name, unit in zip(manifest["specimens"], units, strict=True) if unit in training)


def verify_bundle(content):
    members = read_zip(content)
    index = json.loads(members.pop("index.json"))
    signature = index.pop("signature")
    check_signature(index, signature)
    assert index["members"] == {name: compute_digest(data) for name, data in members.items()}
    headers = [header for chain in index["heads"] for header in read_chain(members, index, chain)]
    commitments = {file["id"]: file["commitment"] for header in headers for file in header["files"].values()}
    for name, salt in index["salts"].items():
        assert compute_digest(bytes.fromhex(salt) + members[f"files/{name}"]) == commitments[name], (
            "commitment"
        )

    plan, drawn = (
        next(header for header in headers if header["event"] == event)
        for event in ("plan.signed", "split.drawn")
    )
    assert members["plans/1.json"] == dumps(plan["facts"]["plan"])
    files = {name: members[f"files/{file['id']}"] for name, file in (plan["files"] | drawn["files"]).items()}
    expected = draw_training_specimens(json.loads(files["manifest"]), plan["facts"]["plan"], files["seed"])
    assert json.loads(files["split"])["specimens"] == expected, "split"
    return len(expected)


def test_the_documented_format_is_enough(bundles):
    assert verify_bundle(bundles.full) == 60


def test_a_forged_split_is_detected(bundles):
    forgery = Forgery(bundles.full)
    forge_split(forgery)
    with pytest.raises(AssertionError, match="commitment"):
        verify_bundle(forgery.sign_index())
    with pytest.raises(AssertionError, match="split"):
        verify_bundle(forgery.rewrite_ledger())
