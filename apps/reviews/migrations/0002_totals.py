from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reviews", "0001_initial")]
    operations = [
        migrations.AddField(
            model_name="productreview",
            name="totals",
            field=models.JSONField(blank=True, default=dict, editable=False, verbose_name="counts at approval"),
        ),
        # The app `documents` takes these two tables over.
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel("Flag"), migrations.DeleteModel("IssuedDocument")]
        ),
    ]
