"""Streams that were running and have stopped sending."""

from datetime import timedelta

from django.db.models import DateTimeField, ExpressionWrapper, F
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.streams.judging.episodes import Episode
from apps.streams.judging.judges import Past
from apps.streams.models import Alarm, Watch
from apps.streams.services.raising import record_episodes
from apps.streams.storage.copying import as_micros
from apps.streams.storage.rows import Rows
from frame.records.acting import acting, system_user


def report_silence() -> None:
    """Raise one alarm for each silence. The watch of a stream's limits remembers it, and ends it."""
    due = ExpressionWrapper(
        F("stream__heard_at") + F("stream__silent_minutes") * timedelta(minutes=1), DateTimeField()
    )
    overdue = Watch.objects.alias(due=due).filter(
        monitor=None, position=F("stream__count"), due__lt=timezone.now()
    )
    reported = Alarm.objects.filter(kind=Alarm.Kind.SILENT, ended_at=None).values("stream")
    for pk in overdue.exclude(stream__in=reported).values_list("pk", flat=True):
        actor = system_user("monitors")
        with acting(actor):
            watch = (
                overdue.select_for_update(skip_locked=True, no_key=True, of=["self"]).filter(pk=pk).first()
            )
            if watch and (episode := _begin(watch, past := Past.from_bytes(watch.memory))):
                record_episodes(actor, watch, [episode])
                Watch.objects.filter(pk=pk).update(memory=past.to_bytes())


def _begin(watch: Watch, past: Past) -> Episode | None:
    stream, memory = watch.stream, past.part("silence")
    assert stream
    if "episode" in memory or not past.part("runs").get("was_running"):
        return None
    told_by = stream.deliveries.filter(late__lt=F("stored")).order_by("last_number").last()
    if told_by is None or not told_by.shows_life(stream):
        return None
    cause = _("It was running, and nothing has arrived for %(count)d minutes") % {
        "count": stream.silent_minutes
    }
    since = as_micros(min(told_by.last_at, told_by.received_at))
    episode = Episode(Alarm.Kind.SILENT, watch.position, cause, since, since, since)
    memory["episode"] = vars(episode)
    return episode


def end_silence(rows: Rows, past: Past) -> list[Episode]:
    """A batch is affected only if it goes on after the silence, and so has a hole in its data."""
    memory, rows = past.part("silence"), rows[~rows.is_late]
    if not len(rows):
        return []
    last_batch, memory["batch"] = memory.get("batch"), int(rows.batch_id[-1])
    if "episode" not in memory:
        return []
    episode = Episode(**memory.pop("episode"))
    episode.ended_at = int(rows.at[0])
    episode.batch_ids = [last_batch] if last_batch and last_batch == rows.batch_id[0] else []
    return [episode]
