"""The benchmark rules that are scored in Step 2 beside the teams' models."""

from collections.abc import Iterator

from django.db.models import Q

from studyvault.apps.ledger.models import Entry
from studyvault.apps.scans.models import Benchmark
from studyvault.apps.scans.selectors import schedule
from studyvault.apps.studies.models import Study
from studyvault.protocol.scoring import ScoredLock

BENCHMARK_TEAM = "StudyVault benchmark"


def list_entered_benchmarks(study: Study) -> list[Benchmark]:
    """Return the latest benchmark of each shared set that was not retired before Step 2 closed."""
    closing = Entry.objects.filter(study_id=study.id, chain="public", event="stage.step2_closed").first()
    retired = (
        Q(share__retirement__entry__position__lt=closing.position)
        if closing
        else Q(share__retirement__isnull=False)
    )
    benchmarks = study.benchmarks.exclude(retired).select_related("share")
    return list({benchmark.share.upload_id: benchmark for benchmark in benchmarks}.values())


def list_entrants(study: Study, step: int) -> Iterator[ScoredLock]:
    """Yield the rules' predictions. None is primary, so none is confirmatory or in the blind-safe summary."""
    for benchmark in list_entered_benchmarks(study) if step == 2 else []:
        for name, file in sorted(benchmark.files.items()):
            if name.startswith("predictions/"):
                yield ScoredLock(
                    id=file,
                    team=BENCHMARK_TEAM,
                    step=2,
                    primary=False,
                    exposures=[],
                    predictions=file,
                    key=None,
                    registration=None,
                )


def get_guard_failures(study: Study) -> Iterator[str]:
    """A pending fit blocks the close of Step 2. A failed fit does not, and is noted in the report."""
    if any(
        benchmark._state.adding or benchmark.job.pending for benchmark in schedule.list_due_benchmarks(study)
    ):
        yield "A worker has not yet fitted the benchmark rules."
