"""Keeping episodes as alarms, and telling those who must know."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F
from django.utils.translation import gettext_lazy as _

from analytics.wording import listed
from apps.capa.services.batches import link_batches
from apps.products.models import Batch
from apps.products.services.holds import place_holds
from apps.streams.judging.episodes import Episode
from apps.streams.models import AffectedBatch, Alarm, Watch
from apps.streams.models.alarm import in_words
from apps.streams.names import ALARM_RAISED
from apps.streams.services.alarms import open_cases
from apps.streams.services.telling import tell
from apps.streams.storage.copying import as_time
from frame.notifications.outgoing import publish
from frame.phrases import Message, Phrase
from frame.records.models import User

MAX_NOTICES = 10
SETTLED_POINTS = 30
"""In an alarm's first points its variables still change, which is no news while it is open."""
_GROWING = ["status", "last_at", "ended_at", "points", "variables", "farthest", "sizes"]
RAISED = Phrase("alarm.raised", _("%(alarm)s, %(source)s. %(finding)s"))
GAINED_BATCHES = Phrase(
    "alarm.gained_batches", _("%(alarm)s, %(source)s. %(finding)s. It now affects %(batches)s")
)
GAINED_VARIABLES = Phrase(
    "alarm.gained_variables", _("%(alarm)s, %(source)s. %(finding)s. Now also: %(variables)s")
)
GAINED_BOTH = Phrase(
    "alarm.gained_both",
    _("%(alarm)s, %(source)s. %(finding)s. It now affects %(batches)s. Now also: %(variables)s"),
)
MORE = Phrase("alarm.more", _("%(watch)s: %(count)d more alarms."))


def _key(watch: Watch, episode: Episode) -> str:
    return f"{watch.pk}:{episode.kind}:{episode.ordinal}"


def batches_touched(watch: Watch, episodes: Sequence[Episode]) -> set[int]:
    """Return all that `record_episodes` may lock: the episodes' batches, and those of their nonconformances."""
    ids = {pk for episode in episodes for pk in episode.batch_ids}
    keys = [_key(watch, episode) for episode in episodes]
    held = Batch.objects.filter(affected_by__nonconformance__alarms__key__in=keys).values_list(
        "pk", flat=True
    )
    return ids and ids.union(held)


def record_episodes(actor: User, watch: Watch, episodes: Sequence[Episode]) -> None:
    """Raise an alarm for each new episode, and bring the others up to date. Call it with the watch locked."""
    if not episodes:
        return
    Batch.lock_all(batch_ids := batches_touched(watch, episodes))
    batches = Batch.objects.select_related("product").filter(source_system="").in_bulk(batch_ids)
    keys = [_key(watch, episode) for episode in episodes]
    known = Alarm.objects.select_for_update(no_key=True).in_bulk(keys, field_name="key")
    blocked = AffectedBatch.objects.filter(alarm__in=known.values(), is_cleared=False)
    blocked_already = set(blocked.values_list("alarm", "batch"))
    new, gains, changes = [], [], []
    for key, episode in zip(keys, episodes, strict=True):
        if key not in known:
            new.append(_new_alarm(watch, key, episode))
        alarm = known.get(key) or new[-1]
        gained = [
            batches[pk] for pk in episode.batch_ids if pk in batches and (alarm.pk, pk) not in blocked_already
        ]
        gains.append((alarm, gained))
        if news := _update(alarm, episode, gained):
            changes.append((alarm, news))
    Alarm.objects.bulk_create(sorted(new, key=lambda alarm: alarm.started_at))
    for alarm in known.values():
        alarm.save(update_fields=_GROWING)
    affected = dict(gains)
    block_batches(actor, affected)
    _hold(actor, watch, {alarm: gained for alarm, gained in gains if gained or alarm.key not in known})
    publish(ALARM_RAISED, [_event(alarm, affected[alarm]) for alarm in new])
    _tell(watch, [(alarm, _news(alarm)) for alarm in new] + changes)


def _new_alarm(watch: Watch, key: str, episode: Episode) -> Alarm:
    return Alarm(
        key=key,
        kind=episode.kind,
        stream=watch.stream,
        monitor=watch.monitor,
        version_id=watch.version_id,
        cause=episode.cause,
        started_at=as_time(episode.started_at),
        changed_at=as_time(episode.changed_at),
    )


def _update(alarm: Alarm, episode: Episode, gained: list[Batch]) -> Message | None:
    """Return any news. It opens again where nobody has answered for a batch, a variable or a direction."""
    joined = [each for each in episode.variables if each not in alarm.variables]
    has_turned = bool({each["name"] for each in joined} & {each["name"] for each in alarm.variables})
    is_settled = alarm.kind != Alarm.Kind.EXCURSION or alarm.points >= SETTLED_POINTS
    # A lasting change has given its one signal. While it waits for QA, further batches join it without another.
    waits = alarm.is_lasting and alarm.status == Alarm.Status.ACKNOWLEDGED and not joined
    reopens = alarm.status != Alarm.Status.OPEN and bool(joined or gained) and not waits
    alarm.status = Alarm.Status.OPEN if reopens else alarm.status
    alarm.last_at, alarm.points = as_time(episode.last_at), episode.points
    alarm.variables, alarm.farthest, alarm.sizes = episode.variables, episode.farthest, episode.sizes
    alarm.ended_at = None if episode.ended_at is None else as_time(episode.ended_at)
    if alarm.pk is None or not (reopens or (joined and (is_settled or has_turned))):
        return None
    phrase = GAINED_BOTH if gained and joined else GAINED_BATCHES if gained else GAINED_VARIABLES
    return _news(alarm, phrase, batches=listed(map(str, gained)), variables=in_words(joined))


def _hold(actor: User, watch: Watch, gains: dict[Alarm, list[Batch]]) -> None:
    """An alarm's open nonconformance holds each batch that it gains. A monitor may ask for one where none is open."""
    lacking = []
    for alarm, batches in gains.items():
        if case := alarm.nonconformance:
            case.lock()
        if case and case.is_open:
            link_batches(actor, case, batches=batches)
        elif alarm.kind == Alarm.Kind.EXCURSION and watch.monitor and watch.monitor.raises_nonconformance:
            lacking.append((alarm, batches))
    open_cases(actor, lacking)


def block_batches(actor: User, affected: dict[Alarm, list[Batch]]) -> None:
    """Block the release of each batch, even if QA had cleared it before these points. Flag a released one."""
    pairs = [(alarm, batch) for alarm, batches in affected.items() for batch in batches]
    AffectedBatch.objects.bulk_create(
        [AffectedBatch(alarm=alarm, batch=batch) for alarm, batch in pairs],
        update_conflicts=True,
        unique_fields=["alarm", "batch"],
        update_fields=["is_cleared"],
    )
    released = [
        (batch, alarm, str(_news(alarm))) for alarm, batch in pairs if batch.status == Batch.Status.RELEASED
    ]
    place_holds(actor, released)


def _news(alarm: Alarm, phrase: Phrase = RAISED, **more: str) -> Message:
    return phrase % {"alarm": alarm, "source": alarm.source, "finding": alarm.finding, **more}


def _tell(watch: Watch, alarms: list[tuple[Any, Message]]) -> None:
    news = alarms[:MAX_NOTICES]
    if more := len(alarms[MAX_NOTICES:]):
        news.append((watch.stream or watch.monitor, MORE % {"watch": watch, "count": more}))
    if news:
        tell(news)


def _event(alarm: Alarm, batches: list[Batch]) -> dict[str, Any]:
    return {
        "id": alarm.pk,
        "kind": alarm.kind,
        "stream": alarm.stream and alarm.stream.code,
        "monitor": alarm.monitor_id,
        "started_at": alarm.started_at,
        "variables": alarm.variables,
        "batches": [batch.code for batch in batches],
    }


def end_alarms_of(watch: Watch) -> None:
    """Nothing will judge their points any more, so they end with their last one. They still wait for QA."""
    Alarm.objects.filter(version=watch.version_id, ended_at=None).update(ended_at=F("last_at"))
