"""Packages under the real bubblewrap. Each guard is tested against a file or listener that the test creates."""

import shutil
import subprocess

import pytest
from click.testing import CliRunner

from studyvault.cli import main
from studyvault.packages import self_test
from studyvault.packages.checks import run_with_checks
from studyvault.packages.package import load_package, read_package
from studyvault.packages.running import MarkerTable, PackageRunner
from studyvault.packages.runtimes import Runtimes, load_runtimes
from studyvault.packages.sandbox import Limits
from tests.support.archives import build_zip
from tests.support.packages import build_package, requires_bubblewrap, write_package
from tests.support.refusals import raises_refusal

TABLE = MarkerTable([f"{index:03}" for index in range(10)], {"m": [3, 1, None, 4, 1.5, 9, 2, 6, 5, 8]})
SPEC = b'runtime = "r"\nscript = "a.R"\n'


def run_package(limits=Limits(), **options):  # noqa: B008 (frozen)
    return run_with_checks(PackageRunner(build_package(**options), Runtimes(limits=limits)), TABLE)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.R": b""}, "no model.toml"),
        ({"model.toml": SPEC}, "not in the package"),
        ({"model.toml": b"runtime = r"}, "not TOML"),
        ({"model.toml": b'runtime = "r"'}, "script: Field required"),
        ({"model.toml": SPEC + b'markers = ["id"]', "a.R": b""}, "must be distinct"),
        ({"model.toml": SPEC, "a.R": b"", "../b": b""}, "outside the package"),
        ({"model.toml": SPEC, "a.R": b"", "a.R/b": b""}, "twice"),
    ],
)
def test_an_invalid_package_is_refused_with_its_cause(files, cause):
    with pytest.raises(Exception, match=cause) as error:
        read_package(build_zip(files))
    assert error.value.code == "package_invalid"


def test_a_package_has_one_digest_however_it_was_archived(tmp_path):
    (tmp_path / "model.toml").write_bytes(SPEC)
    (tmp_path / "a.R").write_bytes(b"1")
    archived = read_package(build_zip({"m\\a.R": b"1", "m\\model.toml": SPEC, "__MACOSX/m/._a.R": b""}))
    assert load_package(tmp_path).digest == archived.digest == read_package(archived.to_zip()).digest
    assert read_package(build_zip({"a.R": b"2", "model.toml": SPEC})).digest != archived.digest


def test_a_runtimes_file_names_its_mistake(tmp_path):
    path = tmp_path / "runtimes.toml"
    path.write_text("[limits]\ntimeout = 5\n")
    with raises_refusal("runtimes_invalid"):
        load_runtimes(path)


@requires_bubblewrap
def test_a_frozen_package_scores_each_row_and_fails_a_missing_one():
    run, instabilities = run_package()
    assert (run.scores, run.error, instabilities) == ([6, 2, None, 8, 3, 18, 4, 12, 10, 16], "", [])


@requires_bubblewrap
@pytest.mark.parametrize(
    ("score", "condition"),
    [
        ("m + os.urandom(8)[0] + os.urandom(8)[0] / 256", "run again"),
        ("m + i", "another order"),
        ("m - min(v for v in values if v == v)", "subset"),
        ("m if m == m else max(v for v in values if v == v)", "subset"),
    ],
)
def test_a_package_that_is_not_frozen_is_told_why(score, condition):
    (message,) = run_package(score=score)[1]
    assert condition in message


@requires_bubblewrap
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prelude": "import atexit; atexit.register(os._exit, 3)"}, "status 3"),
        ({"prelude": "sys.exit()"}, "must write a CSV"),
        ({"prelude": "rows.pop()"}, "no row for the id '009'"),
        ({"prelude": "rows[7]['id'] = 7"}, "'7' is not in the input"),
        ({"score": "'high'"}, "not a number"),
        ({"prelude": "import time; time.sleep(600)", "limits": Limits(timeout_seconds=0.3)}, "time limit"),
    ],
)
def test_a_failure_is_never_a_number(options, cause):
    run, _ = run_package(**options)
    assert cause in run.error
    assert run.scores == [None] * 10


@requires_bubblewrap
def test_the_log_has_no_control_character():
    run = PackageRunner(build_package(prelude=r"print('a\x1b[2J\0b')"), Runtimes()).run(TABLE)
    assert run.log == "a [2J b"


@requires_bubblewrap
def test_a_package_gets_no_variable_or_file_of_its_caller(tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "1")
    (tmp_path / "canary").touch()
    seen = f"('CANARY' in os.environ) + ('CANARY' in open('/proc/1/environ').read()) + os.path.exists('{tmp_path}')"
    assert PackageRunner(build_package(score=seen), Runtimes()).run(TABLE).scores == [0] * 10


@requires_bubblewrap
def test_the_self_test_passes_and_refuses_a_mount_that_holds_the_site(tmp_path):
    self_test.run_self_test(Runtimes(), [tmp_path])
    runtime = Runtimes().get_runtime("python").model_copy(update={"read_only": [tmp_path]})
    with raises_refusal("runtime_overlaps_site"):
        self_test.run_self_test(Runtimes(runtimes={"python": runtime}), [tmp_path / "keys"])


@requires_bubblewrap
@pytest.mark.parametrize(
    ("guard", "old", "new"),
    [
        ("network", "--new-session", "--share-net"),
        ("memory", "--as=", "--rss="),
        ("output", "--fsize=", "--rss="),
        ("processes", "--nproc=", "--rss="),
    ],
)
def test_the_self_test_detects_a_missing_guard(monkeypatch, guard, old, new):
    start_process = subprocess.Popen
    monkeypatch.setattr(
        subprocess,
        "Popen",
        lambda arguments, **options: start_process([a.replace(old, new) for a in arguments], **options),
    )
    assert self_test.list_failed_guards() == [guard]


@requires_bubblewrap
def test_predict_runs_a_package_and_refuses_without_bubblewrap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.zip").write_bytes(write_package())
    (tmp_path / "data.csv").write_text("tube;M;note\n007;1,5;a\n008;;b\n009;<2;c\n")
    arguments = ["predict", "model.zip", "data.csv", "--out", "scores.csv"]
    assert "The model is frozen." in CliRunner().invoke(main, arguments).output
    expected = "id,score,failed\n007,3.0,\n008,,the package gave no score\n009,4.0,\n"
    assert (tmp_path / "scores.csv").read_text() == expected

    monkeypatch.setattr(shutil, "which", lambda name: None)
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, "apt install bubblewrap" in result.output) == (2, True)
