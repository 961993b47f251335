import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models

import studyvault.entropy


def set_first_method_version(apps: Apps, schema_editor: object) -> None:
    """A run that is still queued gets its version when a worker scores it."""
    apps.get_model("studies", "Result").objects.filter(file__isnull=False).update(method_version=1)


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("studies", "0001_initial"),
        ("vault", "0002_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="result",
            name="method_version",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="result",
            name="original",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="rescoring",
                to="studies.result",
            ),
        ),
        migrations.CreateModel(
            name="MethodComparison",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=studyvault.entropy.new_id,
                        editable=False,
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("method_version", models.PositiveSmallIntegerField()),
                (
                    "file",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="vault.sealedfile",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comparisons",
                        to="studies.result",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("result", "method_version"), name="one_comparison_a_version"
                    )
                ],
            },
        ),
        migrations.RunPython(set_first_method_version),
    ]
