"""Documents as they were issued."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import IO, Any

from django.apps import apps
from django.db import models
from django.db.models import Case, Exists, Func, OuterRef, Subquery, When
from django.db.models.functions import Now
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from frame.documents.types import DocumentType, UnauditedRows
from frame.model_versions.models import PendingWork
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.display import Badge
from frame.records.models import Attached, AuditEntry, Record, StoredFile, User
from frame.records.models.stored import CHUNK_SIZE
from frame.records.roles import Role
from frame.records.trigrams import word_indexes
from frame.workflow.steps import Step, step_named

NOT_TAKEN = Phrase("step.not_taken", _("“%(step)s” was not done, and nothing was saved or signed. %(why)s"))


class DocumentQuerySet(models.QuerySet["IssuedDocument"]):
    def with_standing(self) -> Any:
        same = {name: OuterRef(name) for name in ("record_table", "record_id", "kind")}
        entries_now = Case(
            *(
                When(table_name=rows.key, then=Subquery(rows.count(OuterRef("row_id"))))
                for rows in UnauditedRows.all()
            ),
            default=Source.length(OuterRef("table_name"), OuterRef("row_id")),
            output_field=models.BigIntegerField(),
        )
        changed = Source.objects.filter(document=OuterRef("pk")).exclude(entries=entries_now)
        return self.annotate(
            is_flagged=Exists(Flag.objects.filter(document=OuterRef("pk"))),
            is_superseded=Exists(IssuedDocument.objects.filter(pk__gt=OuterRef("pk"), **same)),
            is_outdated=Exists(changed),
        )


class IssuedDocument(Attached, Record):
    """The bytes that left the QA department. Its `record` is what it was issued for."""

    number = models.CharField(_("number"), max_length=30, unique=True)
    kind = models.CharField(_("kind"), max_length=25, choices=DocumentType.choices)
    subject = models.TextField(_("for"))
    file = models.ForeignKey(StoredFile, models.PROTECT, verbose_name=_("SHA-256"), related_name="+")
    issued_by = models.ForeignKey(User, models.PROTECT, verbose_name=_("issued by"), related_name="+")
    issued_at = models.DateTimeField(_("issued"), db_index=True)

    objects = DocumentQuerySet.as_manager()
    is_flagged: bool
    is_superseded: bool
    is_outdated: bool
    """These come from `with_standing`."""
    code_field = "number"
    pages_under = "reviews"
    append_only = True

    class Meta(Attached.Meta):
        db_table = "reviews_issueddocument"  # The audit trail holds this name.
        verbose_name = _("issued document")
        verbose_name_plural = _("issued documents")
        indexes = [*Attached.Meta.indexes, *word_indexes("document", "number", "subject")]

    def __str__(self) -> str:
        return self.number

    @classmethod
    def visible_to(cls, user: User) -> Any:
        """QA and auditors also see those of an app that has been switched off."""
        documents, kinds = cls.objects.with_standing(), DocumentType.all()
        readable = [kind.key for kind in kinds if user.has_role(*kind.readers)]
        if user.has_role(Role.QA, Role.AUDITOR):
            return documents.exclude(kind__in=[kind.key for kind in kinds if kind.key not in readable])
        return documents.filter(kind__in=readable)

    @classmethod
    def issued_for(cls, record: Record) -> Any:
        """Return a record's documents, newest first."""
        return (cls.objects.with_standing() & cls.of(record)).order_by("-pk")

    @property
    def standing(self) -> Badge:
        if self.is_flagged:
            return Badge(_("Flagged"), "bad")
        if self.is_superseded:
            return Badge(_("Superseded"))
        return Badge(_("Out of date"), "warn") if self.is_outdated else Badge(_("Latest"), "good")

    @property
    def file_name(self) -> str:
        """The content never changes, so the name carries the warning."""
        marks = {
            "-FLAGGED": self.is_flagged,
            "-SUPERSEDED": self.is_superseded,
            "-OUT-OF-DATE": self.is_outdated,
        }
        warning = next((mark for mark, applies in marks.items() if applies), "")
        kind = DocumentType.find(self.kind)
        return f"{self.number}{warning}.{kind.suffix if kind else 'pdf'}"

    @property
    def download_url(self) -> str:
        return reverse("admin:issued_document_file", args=[self.pk])


class Flag(Record):
    """Why an issued document can no longer be relied on. Only a new document puts that right."""

    document = models.ForeignKey(
        IssuedDocument, models.PROTECT, verbose_name=_("document"), related_name="flags"
    )
    reason = models.TextField(_("reason"))
    at = models.DateTimeField(_("time"), db_default=Now())

    part_of = "document"
    append_only = True

    class Meta:
        db_table = "reviews_flag"
        verbose_name = _("flag")
        verbose_name_plural = _("flags")
        ordering = ["id"]

    def __str__(self) -> str:
        return self.reason

    def get_absolute_url(self) -> str:
        return IssuedDocument(pk=self.document_id).get_absolute_url()


class Source(models.Model):
    """A record that an issued document tells of. Once its trail has grown, the document is out of date.

    For `UnauditedRows`, `table_name` holds their key and `entries` their number.
    """

    document = models.ForeignKey(IssuedDocument, models.PROTECT, related_name="sources")
    table_name = models.TextField()
    row_id = models.BigIntegerField()
    entries = models.IntegerField()
    """How long its trail was. A time would miss a change that began earlier and committed later."""

    append_only = True

    def __str__(self) -> str:
        return f"{self.table_name}:{self.row_id}"

    @staticmethod
    def length(table: Any, row_id: Any) -> Subquery:
        """Count a record's trail. Issuing a document is on it, and is no change of that record."""
        trail = AuditEntry.of(table, row_id).exclude(table_name=IssuedDocument._meta.db_table)
        return Subquery(
            trail.values(count=Func("pk", function="count", output_field=models.BigIntegerField()))
        )

    @classmethod
    def as_they_stand(cls, records: Iterable[Record]) -> Iterator["Source"]:
        ids = defaultdict(set)
        for record in records:
            ids[type(record)].add(record.pk)
        for model, pks in ids.items():
            table = model._meta.db_table
            for pk, entries in model._base_manager.filter(pk__in=pks).values_list(
                "pk", cls.length(table, OuterRef("pk"))
            ):
                yield cls(table_name=table, row_id=pk, entries=entries)


class Preparation(PendingWork):
    """What a worker does for the one person who asked: a long download, or a step that makes a long document or
    preview. It is no record, and soon goes.
    """

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=25, blank=True)
    """Empty for the printout of a record's page, and for a step."""
    model = models.CharField(max_length=200)
    record_id = models.BigIntegerField(null=True)
    """Empty for a step that is taken on no record."""
    step_name = models.TextField(blank=True, db_default="")
    order = models.TextField(blank=True, db_default="")
    """What the step is taken with, sealed."""
    result_model = models.CharField(max_length=200, blank=True, db_default="")
    result_id = models.BigIntegerField(null=True)
    """The record that the step's service returned."""
    asked_at = models.DateTimeField(db_default=Now())
    name = models.TextField(blank=True)
    size = models.BigIntegerField(default=0)

    lease = timedelta(seconds=20)
    max_attempts = 2

    def __str__(self) -> str:
        return f"{self.model}:{self.record_id}"

    @property
    def document_type(self) -> DocumentType | None:
        return DocumentType.find(self.kind)

    @property
    def record_model(self) -> Any:
        return apps.get_model(self.model)

    @property
    def step(self) -> Step:
        return step_named(self.record_model, self.step_name)

    @property
    def result(self) -> Any:
        """What the step returned, or else the record on which it was taken."""
        model = apps.get_model(self.result_model or self.model)
        return model._default_manager.filter(pk=self.result_id or self.record_id).first()

    def keep(self, file: IO[bytes], field: str = "") -> None:
        file.seek(0)
        for content in iter(partial(file.read, CHUNK_SIZE), b""):
            Piece.objects.create(preparation=self, field=field, content=content)

    def content(self, field: str = "") -> Iterator[bytes]:
        contents = self.pieces.filter(field=field).order_by("pk").values_list("content", flat=True)
        return map(bytes, contents.iterator(chunk_size=4))

    def on_failed(self) -> None:
        """The person may have left the page, believing that they had signed."""
        if self.step_name:
            news = NOT_TAKEN % {"step": self.step.label, "why": self.error}
            notify([self.user], [(self.result, news)], page=self.record_model.list_url())


class Piece(models.Model):
    """Of a prepared file, or of one that was sent with a step. A `StoredFile` would be kept for good."""

    preparation = models.ForeignKey(Preparation, models.DO_NOTHING, related_name="pieces")
    field = models.TextField(blank=True, db_default="")
    """Of the step's form."""
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.preparation_id}[{self.pk}]"
