from collections import defaultdict

import django.contrib.postgres.fields
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

UNREVIEWED = """
    SELECT DISTINCT card.id, sender_id, analyst
    FROM inspections_inspectioncard AS card JOIN inspections_result AS r ON r.card_id = card.id
    WHERE card.status IN ('open', 'changed') AND r.id > coalesce(card.reviewed_through_id, 0) AND NOT is_calculated
"""


def mark_authors(apps, schema_editor):
    """The column is not on the trail, so the triggers are set aside. Release 0.1.0 had no review of a part."""
    marks = defaultdict(set)
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(UNREVIEWED)
        for card, sender, analyst in cursor.fetchall():
            name = " ".join(sorted(analyst.casefold().replace(",", " ").split()))
            marks[card] |= {f"ENTERED {sender}", name} - {""}
        cursor.execute("ALTER TABLE inspections_inspectioncard DISABLE TRIGGER USER")
        cursor.execute(
            "UPDATE inspections_inspectioncard AS card SET author_marks = string_to_array(marks, ',') "
            "FROM unnest(%s::bigint[], %s::text[]) AS new (id, marks) WHERE card.id = new.id",
            [list(marks), [",".join(sorted(each)) for each in marks.values()]],
        )
        cursor.execute("ALTER TABLE inspections_inspectioncard ENABLE TRIGGER USER")


class Migration(migrations.Migration):

    dependencies = [
        ('inspections', '0011_indexes_for_withdrawals'),
        ('products', '0010_reviewers_name'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name='inspectioncard',
            name='locked',
        ),
        migrations.AddField(
            model_name='inspectioncard',
            name='author_marks',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), blank=True, default=list, editable=False, size=None),
        ),
        migrations.RunPython(mark_authors, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name='inspectioncard',
            index=models.Index(condition=models.Q(('is_complete', False), ('status__in', ['open', 'changed'])), fields=['id'], name='card_to_complete'),
        ),
        migrations.AddIndex(
            model_name='reportableresult',
            index=models.Index(condition=models.Q(('verdict', 'pass'), _negated=True), fields=['card'], name='reportable_not_passed'),
        ),
        migrations.AddIndex(
            model_name='sample',
            index=models.Index(condition=models.Q(('source_system', '')), fields=['id'], name='sample_live'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='inspectioncard',
            trigger=pgtrigger.compiler.Trigger(name='locked', sql=pgtrigger.compiler.UpsertTriggerSql(condition="WHEN (OLD.status = 'reviewed' AND NEW.status <> 'changed' AND to_jsonb(OLD) - 'needs_confirmation' - 'needs_assessment' - 'author_marks' <> to_jsonb(NEW) - 'needs_confirmation' - 'needs_assessment' - 'author_marks')", func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='f30dcbb25b41af78f083b7061e2a51666f254ca5', operation='UPDATE', pgid='pgtrigger_locked_5d76d', table='inspections_inspectioncard', when='BEFORE')),
        ),
    ]
