from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("api", "0001_initial")]

    # With the table's name fixed first, renaming the model runs no SQL.
    operations = [
        migrations.AlterModelTable(name="answered", table="api_answered"),
        migrations.RenameModel(old_name="Answered", new_name="IdempotencyRecord"),
    ]
