from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from apps.records.models import User


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        User.objects.exists()
    except DatabaseError:
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
