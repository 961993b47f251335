"""Check predictions and lock them: python lock.py predictions.csv model.json"""

import json
import os
import sys
from getpass import getpass
from pathlib import Path

from studyvault.client import Client
from studyvault.display import Section
from studyvault.display.text import render

predictions, model = map(Path, sys.argv[1:])
with Client(os.environ["STUDYVAULT_URL"], os.environ["STUDYVAULT_TOKEN"]) as client:
    client.study = client.items("/studies")[0]["id"]
    settings = {"model": json.loads(model.read_bytes())}
    draft = client.upload("predictions", {"file": [predictions]}, {"settings": settings})
    client.wait(draft["job"])
    path = f"drafts/{draft['id']}"
    if problems := client.get(path)["report"]["problems"]:
        sys.exit(json.dumps(problems, indent=2, ensure_ascii=False))

    statement = client.get(f"{path}/statement")
    print(render(map(Section.model_validate, statement["sections"])), statement["meaning"], sep="\n\n")
    signature = {"digest": statement["digest"], "password": getpass("Password, to sign: ")}
    if statement["needs_code"]:
        signature["code"] = input("Code: ")
    Path("receipt.json").write_text(json.dumps(client.post(f"{path}/lock", signature)["receipt"]))
