"""The pick lists of nonconformances and actions, with the entries that a new site starts with."""

from django.utils.translation import gettext_lazy as _

from apps.capa.models.site import ListEntry, PickList

List = ListEntry.List
HUMAN_ERROR = (List.ROOT_CAUSE, "human-error")
STARTING_ENTRIES = {
    List.TYPE: {"detected": _("Detected"), "potential": _("Potential")},
    List.SUSPECTED_OBJECT: {
        "equipment": _("Equipment"),
        "material": _("Material"),
        "method": _("Method"),
        "personnel": _("Personnel"),
        "premises-or-utilities": _("Premises or utilities"),
        "documentation": _("Documentation"),
        "computer-system": _("Computer system"),
        "product": _("Product"),
    },
    List.REPORTED_CAUSE: {
        "breakdown": _("Breakdown"),
        "procedure-not-followed": _("Procedure not followed"),
        "procedure-unclear": _("Procedure unclear"),
        "defective-material": _("Defective material"),
        "mix-up": _("Mix-up"),
        "environmental-conditions": _("Environmental conditions"),
        "not-known": _("Not known"),
    },
    List.DEPARTMENT: {
        "production": _("Production"),
        "packaging": _("Packaging"),
        "quality-control": _("Quality control"),
        "quality-assurance": _("Quality assurance"),
        "warehouse": _("Warehouse"),
        "engineering": _("Engineering"),
        "supplier": _("Supplier"),
        "customer": _("Customer"),
    },
    List.CATEGORY: {
        "out-of-specification-result": _("Out-of-specification result"),
        "process-deviation": _("Process deviation"),
        "equipment-failure": _("Equipment failure"),
        "material-defect": _("Material defect"),
        "contamination": _("Contamination"),
        "packaging-or-labelling-error": _("Packaging or labelling error"),
        "documentation-error": _("Documentation error"),
        "environmental-excursion": _("Environmental excursion"),
        "data-integrity": _("Data integrity"),
    },
    List.ROOT_CAUSE: {
        "equipment-wear-or-failure": _("Equipment wear or failure"),
        "inadequate-maintenance": _("Inadequate maintenance"),
        "calibration": _("Calibration"),
        "inadequate-procedure": _("Inadequate procedure"),
        "inadequate-training": _("Inadequate training"),
        "human-error": _("Human error"),
        "supplier-or-material": _("Supplier or material"),
        "process-design": _("Process design"),
        "inadequate-cleaning": _("Inadequate cleaning"),
        "environment-or-utilities": _("Environment or utilities"),
        "laboratory-error": _("Laboratory error"),
        "software": _("Software"),
        "not-established": _("Not established"),
    },
    List.ACTION_TYPE: {
        "repair-or-replace-equipment": _("Repair or replace equipment"),
        "change-the-maintenance-plan": _("Change the maintenance plan"),
        "recalibrate": _("Recalibrate"),
        "revise-a-procedure": _("Revise a procedure"),
        "train-staff": _("Train staff"),
        "supplier-corrective-action": _("Supplier corrective action"),
        "change-the-process": _("Change the process"),
        "add-a-control-or-check": _("Add a control or check"),
        "clean-or-sanitise": _("Clean or sanitise"),
        "revalidate": _("Revalidate"),
    },
}
PICK_LISTS = [PickList(each.value, each.label, entries) for each, entries in STARTING_ENTRIES.items()]
