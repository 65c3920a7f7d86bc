"""What every view set of the API shares."""

from collections.abc import Collection
from typing import Any, ClassVar

from django.utils.translation import gettext as _
from rest_framework import serializers, viewsets
from rest_framework.request import Request

from frame.records.refusals import Refused


class DryRunOption(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField(default=False)


class Endpoint(viewsets.ViewSet):
    """Refuses a query parameter that it would ignore: a mistyped filter must not return everything."""

    parameters: ClassVar[dict[str, type[serializers.Serializer[Any]]]] = {}
    """For each action that reads the query itself, the serializer with which it does."""

    def known_parameters(self) -> Collection[str]:
        return self.parameters[self.action]().fields.keys() if self.action in self.parameters else ()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not (self.action and request.query_params):
            return
        known, faults = self.known_parameters(), {}
        for name, values in request.query_params.lists():
            if name not in known:
                cause = _("There is no parameter “%(name)s”. This call takes: %(known)s.")
                details = {"name": name, "known": ", ".join(sorted(known)) or _("none")}
                faults[name] = Refused(cause % details, code="unknown")
            elif len(values) > 1:
                faults[name] = Refused(_("Give “%(name)s” only once.") % {"name": name}, code="repeated")
        if faults:
            raise Refused(faults)
