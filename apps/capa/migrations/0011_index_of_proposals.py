from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('capa', '0010_likely_repeats'),
        ('products', '0010_reviewers_name'),
        ('site', '0002_saved_views'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name='nonconformance',
            index=models.Index(condition=models.Q(('proposal', ''), _negated=True), fields=['id'], name='nonconformance_proposal'),
        ),
    ]
