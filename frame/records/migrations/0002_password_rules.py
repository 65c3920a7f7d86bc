import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [('records', '0001_initial')]

    operations = [
        migrations.AddField(
            model_name='user',
            name='password_changed_on',
            field=models.DateField(default=django.utils.timezone.localdate, verbose_name='password changed'),
        ),
        migrations.AddField(
            model_name='user',
            name='unconfirmed_reset_by',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='awaits confirmation, after a password set by'),
        ),
    ]
