import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import frame.records.trigrams
import frame.documents.types

# A report or package that was issued earlier is out of date once its own record has changed.
ADD_SOURCES = """
    INSERT INTO documents_source (document_id, table_name, row_id, entries)
    SELECT document.id, record_table, record_id, (
        SELECT count(*) FROM records_auditentry AS entry
        WHERE ((table_name, row_id) = (record_table, record_id) OR (owner_table, owner_id) = (record_table, record_id))
            AND table_name <> 'reviews_issueddocument' AND entry.at <= issued_at
    )
    FROM reviews_issueddocument AS document WHERE kind IN ('nonconformance_report', 'batch_package')
"""


TAKEN_OVER = [
    migrations.CreateModel(
        name='IssuedDocument',
        fields=[
            ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
            ('record_table', models.CharField(editable=False, max_length=63)),
            ('record_id', models.BigIntegerField(editable=False)),
            ('number', models.CharField(max_length=30, unique=True, verbose_name='number')),
            ('kind', models.CharField(choices=frame.documents.types.DocumentType.choices, max_length=25, verbose_name='kind')),
            ('subject', models.TextField(verbose_name='for')),
            ('issued_at', models.DateTimeField(db_index=True, verbose_name='issued')),
            ('file', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='records.storedfile', verbose_name='SHA-256')),
            ('issued_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='issued by')),
        ],
        options={
            'verbose_name': 'issued document',
            'verbose_name_plural': 'issued documents',
            'db_table': 'reviews_issueddocument',
            'abstract': False,
        },
    ),
    migrations.CreateModel(
        name='Flag',
        fields=[
            ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
            ('reason', models.TextField(verbose_name='reason')),
            ('at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
            ('document', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flags', to='documents.issueddocument', verbose_name='document')),
        ],
        options={
            'verbose_name': 'flag',
            'verbose_name_plural': 'flags',
            'db_table': 'reviews_flag',
            'ordering': ['id'],
        },
    ),
    migrations.AddIndex(
        model_name='issueddocument',
        index=models.Index(fields=['record_table', 'record_id'], name='reviews_iss_record__855f97_idx'),
    ),
    migrations.AddIndex(
        model_name='issueddocument',
        index=django.contrib.postgres.indexes.GinIndex(frame.records.trigrams.Trigrams('number'), name='document_number_words'),
    ),
    migrations.AddIndex(
        model_name='issueddocument',
        index=django.contrib.postgres.indexes.GinIndex(frame.records.trigrams.Trigrams('subject'), name='document_subject_words'),
    ),
]


class Migration(migrations.Migration):
    initial = True
    dependencies = [("reviews", "0002_totals")]
    operations = [
        migrations.SeparateDatabaseAndState(state_operations=TAKEN_OVER),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("table_name", models.TextField()),
                ("row_id", models.BigIntegerField()),
                ("entries", models.IntegerField()),
                ("document", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="sources", to="documents.issueddocument")),
            ],
        ),
        migrations.RunSQL([ADD_SOURCES], migrations.RunSQL.noop),
    ]
