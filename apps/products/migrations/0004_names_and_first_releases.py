from django.db import migrations

# These columns are new, so neither the trail nor a signature holds them, and the locks are set aside to fill them.
# A name is the one that stood on the trail when the version was signed.
NAME_WHEN_SIGNED = """coalesce(
    (
        SELECT new ->> 'name' FROM records_auditentry WHERE table_name = '{table}' AND row_id = named.id
            AND new ->> 'name' IS NOT NULL AND at <= (
                SELECT min(at) FROM records_signature
                WHERE record_table = 'products_specification' AND record_id = {version}
            )
        ORDER BY id DESC LIMIT 1
    ),
    named.name
)"""
TABLES = ["products_limit", "products_specification", "products_batch"]
FILL = [
    *(f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in TABLES),
    f"""
    UPDATE products_limit AS line
    SET test_name = {NAME_WHEN_SIGNED.format(table="products_characteristic", version="line.specification_id")}
    FROM products_characteristic AS named, products_specification AS version
    WHERE named.id = line.characteristic_id AND version.id = line.specification_id AND version.status = 'approved'
    """,
    f"""
    UPDATE products_specification AS version
    SET product_name = {NAME_WHEN_SIGNED.format(table="products_product", version="version.id")}
    FROM products_product AS named WHERE named.id = version.product_id AND version.status = 'approved'
    """,
    """
    UPDATE products_batch AS batch SET released_on = first.day FROM (
        SELECT DISTINCT ON (row_id) row_id, (new ->> 'decided_on')::date AS day FROM records_auditentry
        WHERE table_name = 'products_batch' AND new ->> 'status' = 'released' ORDER BY row_id, id
    ) AS first WHERE first.row_id = batch.id
    """,
    *(f"ALTER TABLE {table} ENABLE TRIGGER USER" for table in TABLES),
]


class Migration(migrations.Migration):
    dependencies = [("products", "0003_new_rules")]
    operations = [migrations.RunSQL(FILL, migrations.RunSQL.noop)]
