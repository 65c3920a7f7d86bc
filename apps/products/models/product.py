"""What the plant makes or buys, and what is measured on it."""

from django.contrib.postgres.fields import ArrayField
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.functions import Upper
from django.utils.translation import gettext_lazy as _

from frame.records.models import Record
from frame.records.roles import Role

validate_code = RegexValidator(r"^\w[\w.+-]*\Z", _("Use letters, digits and _ . + - only, with no spaces."))


class Product(Record):
    class Kind(models.TextChoices):
        PRODUCT = "product", _("Product")
        MATERIAL = "material", _("Material")
        PROGRAMME = "programme", _("Test programme for samples")

    code = models.CharField(
        _("code"),
        max_length=60,
        unique=True,
        validators=[validate_code],
        help_text=_("How files and lab systems name it. It cannot be changed later."),
    )
    name = models.CharField(_("name"), max_length=200)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.PRODUCT)
    description = models.TextField(_("description"), blank=True, max_length=10_000)

    code_field = "code"
    contributors = (Role.ANALYST, Role.QA)

    class Meta:
        verbose_name = _("product")
        verbose_name_plural = _("products and materials")
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Upper("code"),
                name="product_code_in_any_case",
                violation_error_message=_("This code is taken."),
            )
        ]

    def __str__(self) -> str:
        return self.code if self.name == self.code else f"{self.code} {self.name}"

    @property
    def is_programme(self) -> bool:
        """A programme has samples and no batches. Its tests are its own, so its results are never a product's."""
        return self.kind == self.Kind.PROGRAMME


class Characteristic(Record):
    """What is measured. How it is judged belongs to each specification version's `Limit`."""

    class Kind(models.TextChoices):
        NUMERIC = "numeric", _("Number")
        CHOICE = "choice", _("Choice from a list")
        CALCULATED = "calculated", _("Calculated from others")

    product = models.ForeignKey(
        Product, models.PROTECT, verbose_name=_("product"), related_name="characteristics"
    )
    code = models.CharField(
        _("code"),
        max_length=60,
        validators=[validate_code],
        help_text=_("How files, lab systems and formulas name it, such as impurity_total."),
    )
    name = models.CharField(_("name"), max_length=200, help_text=_("As printed on the certificate."))
    kind = models.CharField(_("kind"), max_length=10, choices=Kind.choices, default=Kind.NUMERIC)
    unit = models.CharField(_("unit"), max_length=30, blank=True)
    options = ArrayField(
        models.CharField(max_length=200),
        verbose_name=_("possible answers"),
        default=list,
        blank=True,
        help_text=_("For a choice: every answer, passing or not, one to a line."),
    )
    aliases = ArrayField(
        models.CharField(max_length=200),
        verbose_name=_("other names"),
        default=list,
        blank=True,
        help_text=_("What your labs call this test, one name to a line."),
    )

    named_with = ("product",)
    part_of = "product"

    class Meta:
        verbose_name = _("characteristic")
        verbose_name_plural = _("characteristics")
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint("product", Upper("code"), name="characteristic_code_per_product")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.product.code})"

    def lock(self) -> None:
        self.product.lock()
        super().lock()

    @property
    def known_as(self) -> set[str]:
        """Its code and aliases, case-folded. No two characteristics of a product share one."""
        return {name.strip().casefold() for name in (self.code, *self.aliases)}
