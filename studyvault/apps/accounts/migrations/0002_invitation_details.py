import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [
        migrations.AddField("invitation", "description", models.TextField(blank=True)),
        migrations.AddField(
            "invitation",
            "delivery",
            models.CharField(
                blank=True, choices=[("emailed", "Emailed"), ("failed", "Failed")], max_length=10
            ),
        ),
        migrations.AddField(
            "invitation",
            "appointed_by",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
