"""Checks and locks a model package from a script or notebook."""

import getpass
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd

from studyvault.client.connection import Client
from studyvault.client.files import write_atomically
from studyvault.client.profile import Profile
from studyvault.display import Paragraph, Section
from studyvault.display.text import render
from studyvault.errors import BadInput, Problem, Refusal
from studyvault.packages.package import load_package


def connect_study(study: str | None = None) -> Client:
    """Return a client for STUDYVAULT_URL and STUDYVAULT_TOKEN, or else for the sign-in of `studyvault login`.

    `study` is a name or ID among that sign-in's studies, and takes precedence over the variables.
    """
    if study is None and (secret := os.environ.get("STUDYVAULT_TOKEN")):
        client = Client(os.environ.get("STUDYVAULT_URL", ""), secret)
        studies = client.items("/studies")
        if len(studies) != 1:
            raise Refusal(
                "STUDYVAULT_TOKEN must be a study's, not an administrator's.", code="study_ambiguous"
            )
        client.study = studies[0]["id"]
        return client
    token = Profile.load().get_study_token(study)
    return Client(token.url, token.secret, token.study)


def check_package(client: Client, package: str | Path, data: pd.DataFrame | str | Path, **model: Any) -> Any:
    """Upload `package` with the marker values in `data`, and return the checked draft. Raises BadInput if it fails.

    `model` has the fields of the API's Model, such as `name`, `description` and `cutoff`.
    """
    contents = load_package(Path(package))
    with tempfile.TemporaryDirectory() as directory:
        package_path = Path(directory, "package.zip")
        package_path.write_bytes(contents.to_zip())
        if isinstance(data, str | Path):
            data_path = Path(data)
        else:
            # Other columns, such as the outcomes of the team's own training data, are not sent.
            markers = contents.spec.markers or model.get("markers", [])
            table = data.filter(list(dict.fromkeys(["code", "score", "call", "failed", *markers])))
            data_path = Path(directory, "markers.csv")
            table.astype(dict.fromkeys(table.select_dtypes(["bool", "floating"]), float)).to_csv(
                data_path, index=False
            )
        files = {"package": [package_path], "file": [data_path]}
        draft = client.upload("packages", files, {"settings": {"model": model}}, repeat=True)
    client.wait(draft["job"])
    draft = client.get(f"drafts/{draft['id']}")
    if problems := draft["report"]["problems"]:
        raise BadInput(Problem(**problem) for problem in problems)
    return draft


def lock_draft(
    client: Client, draft: Mapping[str, Any], *, receipt: str | Path = ".", outside_knowledge: str = ""
) -> Path:
    """Print the statement, ask for the password, lock `draft`, and return the path of the saved receipt.

    `receipt` is a directory or a file. A different file is never overwritten.
    """
    target, path = Path(receipt), f"drafts/{draft['id']}"
    if not (target.is_dir() or target.parent.is_dir()):
        raise Refusal(f"receipt must be in an existing directory, got {target}.", code="directory_missing")
    if (lock_id := client.get(path)["lock"]) and not outside_knowledge:
        lock = client.get(f"locks/{lock_id}")
    else:
        lock = _sign_lock(client, path, outside_knowledge)
    if target.is_dir():
        target /= f"receipt-public-{lock['receipt']['position']:d}.json"
    return write_atomically([json.dumps(lock["receipt"], indent=2).encode()], target, replace=False)


def lock_package(
    client: Client,
    package: str | Path,
    data: pd.DataFrame | str | Path,
    *,
    receipt: str | Path = ".",
    outside_knowledge: str = "",
    **model: Any,
) -> Path:
    """Call `check_package` and then `lock_draft`."""
    draft = check_package(client, package, data, **model)
    return lock_draft(client, draft, receipt=receipt, outside_knowledge=outside_knowledge)


def _sign_lock(client: Client, draft_path: str, outside_knowledge: str) -> Any:
    statement = client.get(f"{draft_path}/statement")
    declaration = (
        f"You declare, which makes this lock exploratory: {outside_knowledge}"
        if outside_knowledge.strip()
        else "You declare none. Outcomes that you know from outside the study go in outside_knowledge."
    )
    sections = [
        *map(Section.model_validate, statement["sections"]),
        Section(title="Outside knowledge", blocks=[Paragraph(text=declaration)]),
        Section(title="You sign", blocks=[Paragraph(text=f"“{statement['meaning']}.”")]),
    ]
    print(render(sections), f"Digest: {statement['digest']}", sep="\n", flush=True)
    signature = {"digest": statement["digest"], "password": getpass.getpass("Password, to sign: ")}
    if statement["needs_code"]:
        signature["code"] = getpass.getpass("Code from your authenticator app: ")
    return client.post(
        f"{draft_path}/lock", signature | {"outside_knowledge": outside_knowledge}, repeat=True
    )
