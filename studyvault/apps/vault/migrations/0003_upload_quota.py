from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("vault", "0002_key"),
    ]

    operations = [
        migrations.AddField(
            model_name="sealedfile",
            name="uploaded_bytes",
            field=models.BigIntegerField(
                default=0, help_text="The size of an upload, and 0 for any other file"
            ),
        ),
        migrations.AddField(
            model_name="sealedfile",
            name="uploader_id",
            field=models.CharField(
                blank=True, default="", help_text="Whose quota it counts towards", max_length=20
            ),
        ),
    ]
