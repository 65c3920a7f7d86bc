from django.db import migrations

# An open investigation takes its nonconformance's due date, and belongs to whoever checked the result.
FILL = """
    UPDATE inspections_labinvestigation AS oos SET owner_id = investigator_id,
        due_on = (SELECT due_on FROM capa_nonconformance WHERE id = oos.nonconformance_id)
    WHERE status IN ('phase_1', 'phase_2')
"""


class Migration(migrations.Migration):
    dependencies = [("inspections", "0005_owners")]
    operations = [migrations.RunSQL([FILL], migrations.RunSQL.noop)]
