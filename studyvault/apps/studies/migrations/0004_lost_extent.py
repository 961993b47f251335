from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studies", "0003_corrections"),
    ]

    operations = [
        migrations.AlterField(
            model_name="exposure",
            name="extent",
            field=models.CharField(
                choices=[
                    ("all", "all outcomes"),
                    ("training", "the training part's outcomes"),
                    ("named", "the outcomes of named specimens"),
                    ("declared", "outcomes known from outside"),
                    ("lost", "outcomes or results from a period that a restore lost"),
                ],
                max_length=10,
            ),
        ),
    ]
