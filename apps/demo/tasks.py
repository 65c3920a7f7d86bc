import logging
from typing import Any

from celery import shared_task
from django.conf import settings

from analytics.contract import Encoder, UnusableData
from analytics.knn.plugin import IterativeKNNAdvisor
from apps.capa.models import Advisor, SentenceEncoder
from apps.capa.services.encoders import use_encoder
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from frame.records.acting import acting, system_user
from frame.records.models import User
from frame.records.signing import Proof

ENCODER = "Xenova/all-MiniLM-L6-v2"
logger = logging.getLogger(__name__)


@shared_task(every=86_400, is_long=True, time_limit=180)
def fetch_encoder() -> None:
    """Give the demo's advisor an encoder once the demo is up, so that a slow or absent network delays nothing."""
    if not settings.IS_DEMO or SentenceEncoder.objects.exists():
        return
    try:
        encoder = Encoder.load(ENCODER)
    except UnusableData as error:
        logger.warning("The demo matches spelling only. %s", error)
        return
    analyst, qa = (User.objects.get(username=name) for name in ("analyst", "qa"))
    with acting(system_user("demo")):
        use_encoder(system_user("demo"), encoder=encoder)
        # Only the version that this release generated is replaced: not a visitor's, nor an upgraded demo's.
        first = Advisor.version_in_use()
        if not first or (first.number, first.plugin_version) != (1, IterativeKNNAdvisor.version):
            return
        version = fit_now(analyst, Advisor.current(), plugin=IterativeKNNAdvisor.key)
        signed: dict[str, Any] = {"proof": Proof(qa.pk), "reason": "Part of the generated example plant."}
        approve_version(qa, version, **signed)
