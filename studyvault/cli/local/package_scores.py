"""`studyvault predict` on a model package, with the isolation and the checks that a site applies."""

import json
from pathlib import Path

import click

from studyvault.discovery import files
from studyvault.errors import Refusal
from studyvault.packages.checks import run_with_checks
from studyvault.packages.package import load_package
from studyvault.packages.running import NO_SCORE, MarkerTable, PackageRunner, read_markers
from studyvault.packages.runtimes import get_local_runtimes
from studyvault.tables import ReadOptions, read_table, write_csv


def write_package_scores(
    path: Path, data: Path, id_column: str | None, options: ReadOptions, out: Path | None, *, as_json: bool
) -> None:
    package, runtimes = load_package(path), get_local_runtimes()
    expected_columns = [id_column] if id_column else package.spec.markers
    table = read_table(data.read_bytes(), name=data.name, options=options, expect=expected_columns)
    ids, id_name = files.read_ids(table, id_column), table.require_column(id_column or table.columns[0])
    names = package.spec.markers or [
        name for name in table.columns if name not in ("", "id", id_name) and table.is_numeric(name)
    ]
    if table.find_column(id_name) in map(table.find_column, names):
        raise Refusal(
            f"“{id_name}” is a marker, so it cannot hold the IDs. Name their column with --id.",
            code="id_is_marker",
            column=id_name,
        )
    inputs = MarkerTable.from_measured(ids, read_markers(table, names))
    for note in (*table.notes, f"The package gets these columns: {', '.join(['id', *names[:50]])}."):
        click.echo(note, err=True)
    run, instabilities = run_with_checks(PackageRunner(package, runtimes), inputs)
    if run.error:
        raise Refusal(f"The package failed. {run.error}\n{run.log}".strip(), code="package_failed")
    failed_count = run.scores.count(None)
    messages = [run.log, f"Scored: {len(ids) - failed_count:,}. Failed: {failed_count:,}."]
    messages += [f"The model is NOT frozen. {text}" for text in instabilities] or ["The model is frozen."]
    click.echo("\n".join(filter(None, messages)), err=True)
    failed = [NO_SCORE if score is None else None for score in run.scores]
    content = write_csv([id_column or "id", "score", "failed"], zip(ids, run.scores, failed, strict=True))
    if out:
        files.write_file(out, content)
    if as_json:
        document = {"codes": ids, "scores": {"values": run.scores}, "failed": failed}
        click.echo(json.dumps(document | {"instabilities": instabilities}, indent=2))
    elif not out:
        click.echo(content, nl=False)
