"""The manual's links resolve, its imports and commands exist, and the commands that need no server run as written."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

from analysis.spectra.simulation import simulate_spectra
from studyvault.cli import main
from studyvault.demo.simulation import simulate_collection
from studyvault.tables import write_csv, write_xlsx

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FILE_COMMANDS = ("evaluate", "scan", "fit", "predict", "preprocess")


def list_commands(page):
    code = "\n".join(re.findall(r"```\w*\n(.*?)```", page.read_text(), re.S)).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?(?:\.venv/bin/)?studyvault (.*)", code, re.M)
    return [shlex.split(line, comments=True) for line in lines]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_every_page_is_linked():
    broken, reached = [], {PAGES[0]}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert (broken, [page.name for page in PAGES if page not in reached]) == ([], [])


def test_every_command_and_option_exists():
    unknown, examples = [], [arguments for page in PAGES for arguments in list_commands(page)]
    for arguments in examples:
        command, rest = main, list(arguments)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), rest.pop(0))
        options = (
            {name for option in command.params for name in option.opts + option.secondary_opts}
            if command
            else None
        )
        if options is None or set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(rest))) - options:
            unknown.append(" ".join(arguments))
    assert len(examples) > 40 and unknown == []


def test_every_import_resolves():
    pattern = r"\bfrom (?:studyvault|analysis)[\w.]* import (?:\([^)]*\)|\w+(?:(?:, | as )\w+)*)"
    sources = [*PAGES, *(ROOT / "docs" / "examples").glob("*.py")]
    statements = {statement for path in sources for statement in re.findall(pattern, path.read_text())}
    assert len(statements) > 10
    for statement in sorted(statements):
        (node,) = ast.parse(statement).body
        for alias in node.names:
            module = __import__(node.module, fromlist=[alias.name])
            assert hasattr(module, alias.name), statement


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Simulated files, under the names that the manual uses."""
    monkeypatch.chdir(tmp_path)
    rng, size = np.random.default_rng(1), 40
    case = np.arange(size) % 2
    ids, group = [f"s{number}" for number in range(size)], np.where(case, "cancer", "healthy").tolist()
    table = {
        "ID": ids,
        "Group": group,
        "status": group,
        "Plate": [f"p{number % 8 // 2}" for number in range(size)],
    }
    table |= {name: np.exp(rng.normal(case)).tolist() for name in ("HE4", "CA125", "Age", "nodes")}
    times = {
        "time": rng.uniform(1, 3000, size).tolist(),
        "event": (rng.random(size) < 0.7).astype(int).tolist(),
    }
    genes = {f"gene{number}": rng.normal(size=size).tolist() for number in range(20)}

    def to_table(columns):
        return list(columns), list(zip(*columns.values(), strict=True))

    Path("markers.xlsx").write_bytes(
        write_xlsx({"Sheet": to_table({k: v for k, v in table.items() if k != "status"})})
    )
    for name, columns in {
        "markers.csv": table,
        "draws.csv": {
            "status": sorted(table["status"][: size // 2] * 2),
            "man": [row // 2 for row in range(size)],
            "date": [f"{2020 + row % 2}-03-01" for row in range(size)],
            "days": [500 - 365 * (row % 2) for row in range(size)],
            "PSA": table["HE4"],
        },
        "samples.csv": {"ID": ids, "Group": group},
        "followup.csv": {"days": times["time"], "relapsed": times["event"], "nodes": table["nodes"]},
        "genes.csv": {"ID": ids, "months": times["time"], "died": times["event"], **genes},
    }.items():
        Path(name).write_bytes(write_csv(*to_table(columns)))
    simulation = simulate_spectra(size, points=1500, peaks=12, width=8, rng=1)
    for name, class_name, values in zip(ids, group, simulation.spectra, strict=True):
        Path("spectra", class_name).mkdir(parents=True, exist_ok=True)
        np.savetxt(f"spectra/{class_name}/{name}.csv", np.column_stack([simulation.mz, values]), "%.4f", ",")
    for name in ("spectra", "new-spectra"):
        shutil.make_archive(name, "zip", "spectra")
    Path("studyvault-demo/samples").mkdir(parents=True)
    Path("studyvault-demo/samples/manifest.csv").write_bytes(simulate_collection().manifest)


def test_the_commands_on_files_run_as_written(example_files):
    examples = [
        arguments for page in PAGES for arguments in list_commands(page) if arguments[0] in FILE_COMMANDS
    ]
    for arguments in examples:
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, f"{' '.join(arguments)}\n{result.output}"
    assert {arguments[0] for arguments in examples} == set(FILE_COMMANDS)
