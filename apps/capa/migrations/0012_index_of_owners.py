from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('capa', '0011_index_of_proposals'),
        ('products', '0010_reviewers_name'),
        ('site', '0002_saved_views'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name='nonconformance',
            index=models.Index(condition=models.Q(('status__in', ['reported', 'assessed', 'investigating', 'actions'])), fields=['-status', 'owner', 'due_on'], include=('id', 'source_system'), name='nonconformance_owned'),
        ),
    ]
