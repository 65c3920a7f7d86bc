from django.db import migrations

# The column is new, so neither the trail nor a signature holds it, and the locks are set aside to fill it.
FILL = [
    "ALTER TABLE inspections_inspectioncard DISABLE TRIGGER USER",
    """
    UPDATE inspections_inspectioncard AS card SET needs_assessment = true FROM products_batch AS batch
    WHERE batch.id = batch_id AND batch.status = 'in_progress' AND batch.source_system = ''
        AND batch.specification_id IS NOT NULL AND EXISTS (
            SELECT FROM inspections_result AS r WHERE card_id = card.id
                AND NOT EXISTS (SELECT FROM inspections_result WHERE corrects_id = r.id)
                AND NOT EXISTS (SELECT FROM inspections_assessment_results WHERE result_id = r.id)
                AND NOT EXISTS (SELECT FROM inspections_labinvestigation_invalidated WHERE result_id = r.id)
                AND (purpose = 'extra' OR EXISTS (
                    SELECT FROM inspections_reportableresult
                    WHERE card_id = r.card_id AND characteristic_id = r.characteristic_id AND is_beyond_alert
                ))
        )
    """,
    "ALTER TABLE inspections_inspectioncard ENABLE TRIGGER USER",
]


class Migration(migrations.Migration):
    dependencies = [("inspections", "0003_new_rules")]
    operations = [migrations.RunSQL(FILL, migrations.RunSQL.noop)]
