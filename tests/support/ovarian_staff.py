"""A script that acts as the ovarian study's staff. It opens Step 2, and closes it after a line of input."""

import sys
from pathlib import Path

from studyvault.cli.operations.site import load_settings


def main(data_dir: Path, input_directory: Path) -> None:
    load_settings(data_dir)
    from studyvault.demo.driver import StudyDriver, wait_for_workers
    from studyvault.records.drafts import MappedColumn, Mapping
    from tests.support.measurements import share_measurements

    samples = (input_directory / "samples.csv").read_bytes()
    driver = StudyDriver.create("Ovarian spectra")
    driver.run_jobs = wait_for_workers
    split = MappedColumn(name="sorace_split", role="cohort")
    driver.supply_manifest(
        samples, Mapping(source_id="sample_id", outcome="group", case=["cancer"], columns=[split])
    )
    driver.add_team("Proteomics", "Pat")
    driver.sign_plan(step1=False, split_by="cohort", training_cohorts=["train"], resamples=200)
    driver.advance_stage()
    share_measurements(driver, (input_directory / "OvarianDataset8-7-02.tar.xz").read_bytes(), sheet=samples)
    print(driver.study.id, flush=True)
    input()
    driver.advance_stage()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
