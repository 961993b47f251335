"""The workflow's own jobs, periodic tasks and changes."""

from studyvault.apps.jobs.registry import JobKind
from studyvault.apps.studies.actions.changes.amendment import ManifestAmendment, PlanAmendment
from studyvault.apps.studies.actions.changes.disclosure import Disclosure
from studyvault.apps.studies.actions.changes.membership import MembershipChange
from studyvault.apps.studies.actions.changes.stage import StageChange
from studyvault.apps.studies.registry import Feature

FEATURE = Feature(
    jobs={
        "check_manifest": JobKind(
            "studyvault.apps.studies.tasks.drafts.check_manifest", "quick", title="Check of a manifest"
        ),
        "check_predictions": JobKind(
            "studyvault.apps.studies.tasks.drafts.check_predictions", "quick", title="Check of predictions"
        ),
        "draw_split": JobKind(
            "studyvault.apps.studies.tasks.split.draw_study_split", "quick", title="Draw of the split"
        ),
        "prepare": JobKind(
            "studyvault.apps.studies.tasks.proposals.prepare_proposal",
            "quick",
            title="Preparation of a proposal",
        ),
        "score": JobKind(
            "studyvault.apps.studies.tasks.results.score_result",
            "quick",
            ("studyvault.evaluation.scoring", "scipy.stats"),
            title="Scoring",
        ),
        "compare_methods": JobKind(
            "studyvault.apps.studies.tasks.comparisons.compare_methods",
            "long",
            title="Comparison of scoring methods",
        ),
    },
    periodic_tasks=[
        "studyvault.apps.studies.tasks.reminders.send_reminders",
        "studyvault.apps.studies.tasks.comparisons.start_comparisons",
    ],
    public_events={
        "study.renamed": "Study renamed",
        "study.discarded": "Study discarded",
        "team.renamed": "Team renamed",
        "team.removed": "Team removed",
    },
    changes=[StageChange(), ManifestAmendment(), PlanAmendment(), MembershipChange(), Disclosure()],
)
