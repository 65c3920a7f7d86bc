from django.db import migrations

# A reportable result is derived, and neither the trail nor a signature holds its number.
GIVE_NUMBERS = r"""
    UPDATE inspections_reportableresult AS result
    SET number = substring(text FROM '[0-9.]+(?:[eE][-+]?[0-9]+)?')::float
    FROM products_characteristic AS test
    WHERE test.id = characteristic_id AND test.kind <> 'choice' AND number IS NULL
        AND text ~ '^(>|≥)=?\s*\+?[0-9.]+[^,]*$'
        AND NOT EXISTS (SELECT FROM products_limit WHERE id = limit_id AND replicates > 1)
"""


class Migration(migrations.Migration):
    dependencies = [("inspections", "0001_initial")]
    operations = [migrations.RunSQL([GIVE_NUMBERS], migrations.RunSQL.noop)]
