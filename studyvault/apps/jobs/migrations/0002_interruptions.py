from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="dismissed",
            field=models.BooleanField(default=False, help_text="Its failure is no longer announced"),
        ),
        migrations.AddField(
            model_name="job",
            name="interruption",
            field=models.CharField(
                blank=True,
                choices=[
                    ("storage", "Storage"),
                    ("timeout", "Timeout"),
                    ("memory", "Memory"),
                    ("owner", "Cancelled By Owner"),
                    ("staff", "Cancelled By Staff"),
                ],
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="started_at",
            field=models.DateTimeField(help_text="When its latest attempt began", null=True),
        ),
    ]
