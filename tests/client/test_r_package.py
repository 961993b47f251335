import pytest

from tests.support.r_client import R_PACKAGE, require_r_packages, run_r_command


@pytest.mark.long
def test_r_cmd_check_is_clean(tmp_path):
    """The check includes clients/r/tests. The PDF manual would need LaTeX."""
    require_r_packages("glmnet", "httr2", "jsonlite", "knitr", "markdown", "ranger", "zip")
    run_r_command(tmp_path, "build", R_PACKAGE)
    (archive,) = tmp_path.glob("*.tar.gz")
    output = run_r_command(tmp_path, "check", "--no-manual", archive)
    assert output.strip().endswith("Status: OK"), output
