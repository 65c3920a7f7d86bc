"""Keeping episodes as alarms, and telling those who must know."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F
from django.utils.translation import gettext as _

from apps.products.models import Batch
from apps.products.services.holds import place_holds
from apps.records.models import User
from apps.records.roles import Role
from apps.records.services.outgoing import notify, publish
from apps.streams.interfaces import ALARM_RAISED
from apps.streams.judging.episodes import Episode
from apps.streams.models import AffectedBatch, Alarm, Watch
from apps.streams.models.alarm import in_words
from apps.streams.services.alarms import open_cases
from apps.streams.storage.copying import as_time

MAX_NOTICES = 10
SETTLED_POINTS = 30
"""In an alarm's first points its variables still change, which is no news while it is open."""
_GROWING = ["status", "last_at", "ended_at", "points", "variables"]


def record_episodes(actor: User, watch: Watch, episodes: Sequence[Episode]) -> None:
    """Raise an alarm for each new episode, and bring the others up to date. Call it with the watch locked."""
    if not episodes:
        return
    batch_ids = {pk for episode in episodes for pk in episode.batch_ids}
    Batch.lock_all(batch_ids)
    keys = [f"{watch.pk}:{episode.kind}:{episode.ordinal}" for episode in episodes]
    known = Alarm.objects.select_for_update(no_key=True).in_bulk(keys, field_name="key")
    alarms = [
        known.get(key) or _new_alarm(watch, key, each) for key, each in zip(keys, episodes, strict=True)
    ]
    new = [alarm for alarm in alarms if alarm.pk is None]
    changes = [(alarm, _update(alarm, episode)) for alarm, episode in zip(alarms, episodes, strict=True)]
    Alarm.objects.bulk_create(sorted(new, key=lambda alarm: alarm.started_at))
    for alarm in known.values():
        alarm.save(update_fields=_GROWING)
    batches = Batch.objects.select_related("product").filter(source_system="").in_bulk(batch_ids)
    affected = {
        alarm: [batches[pk] for pk in episode.batch_ids if pk in batches]
        for alarm, episode in zip(alarms, episodes, strict=True)
    }
    _link(actor, affected)
    if watch.monitor and watch.monitor.raises_nonconformance:
        open_cases(actor, [(alarm, affected[alarm]) for alarm in new if alarm.kind == Alarm.Kind.EXCURSION])
    publish(ALARM_RAISED, [_event(alarm, affected[alarm]) for alarm in new])
    _tell(watch, [(alarm, _news(alarm)) for alarm in new] + [change for change in changes if change[1]])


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


def _update(alarm: Alarm, episode: Episode) -> str:
    """Return any news. It opens again where nobody has answered for a variable, or for points, that are new."""
    named = {each["name"] for each in alarm.variables}
    joined = [each for each in episode.variables if each["name"] not in named]
    is_settled = alarm.points >= SETTLED_POINTS
    reopens = (alarm.status != Alarm.Status.OPEN and bool(joined)) or (
        alarm.status == Alarm.Status.CLEARED and bool(episode.batch_ids)
    )
    alarm.status = Alarm.Status.OPEN if reopens else alarm.status
    alarm.last_at, alarm.points, alarm.variables = as_time(episode.last_at), episode.points, episode.variables
    alarm.ended_at = None if episode.ended_at is None else as_time(episode.ended_at)
    if joined and (reopens or is_settled):
        words = _("%(alarm)s, %(source)s. Now also: %(variables)s")
        return words % {"alarm": alarm, "source": alarm.source, "variables": in_words(joined)}
    return _news(alarm) if reopens else ""


def _link(actor: User, affected: dict[Alarm, list[Batch]]) -> None:
    """Block the release of each batch, even if QA had cleared it before these points. Flag a released one."""
    pairs = [(alarm, batch) for alarm, batches in affected.items() for batch in batches]
    AffectedBatch.objects.bulk_create(
        [AffectedBatch(alarm=alarm, batch=batch) for alarm, batch in pairs],
        update_conflicts=True,
        unique_fields=["alarm", "batch"],
        update_fields=["is_cleared"],
    )
    released = [
        (batch, alarm, _news(alarm)) for alarm, batch in pairs if batch.status == Batch.Status.RELEASED
    ]
    place_holds(actor, released)


def _news(alarm: Alarm) -> str:
    return f"{alarm}, {alarm.source}. {alarm.finding}"


def _tell(watch: Watch, alarms: list[tuple[Any, str]]) -> None:
    news = alarms[:MAX_NOTICES]
    if more := len(alarms[MAX_NOTICES:]):
        news.append(
            (
                watch.stream or watch.monitor,
                _("%(watch)s: %(count)d more alarms.") % {"watch": watch, "count": more},
            )
        )
    if news:
        notify(User.holding(Role.ANALYST, Role.QA), news)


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
