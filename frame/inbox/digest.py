"""One notice a day that tells each person what is due."""

from django.core.cache import cache
from django.db import transaction
from django.db.models import Exists, Max, OuterRef
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from frame.assignments.owners import assignments_of
from frame.inbox.work import work_of
from frame.notifications.outgoing import notify
from frame.records.background import only_one
from frame.records.models import Notice, User
from frame.records.roles import WRITERS
from frame.records.times import within
from frame.site.current import held_site
from frame.workflow.queues import Group, Queue, all_queues

MOST_NAMED = 20
LAST_ROUND = "digest-round"


def send_digests() -> None:
    """Tell everyone who has something due and has not been told today.

    Counting a person's queues is costly. So the day's first round looks at everyone, and a later one only at those
    who have had some notice since the round before.
    """
    today = timezone.localdate()
    with only_one("digest") as is_ours, held_site():
        if not is_ours:
            return
        # The digest is the only notice that is about no record and leads home.
        digests = Notice.objects.filter(within("at", today, today), record_table="", page="")
        people = User.holding(*WRITERS).exclude(Exists(digests.filter(recipient=OuterRef("pk"))))
        latest = Notice.objects.aggregate(last=Max("pk", default=0))["last"]
        day, seen = cache.get(LAST_ROUND, (None, 0))
        if day == today:
            people = people.filter(pk__in=Notice.objects.filter(pk__gt=seen).values("recipient"))
        queues = [queue for queue in all_queues() if queue.group != Group.WATCH]
        for user in people:
            if lines := _what_is_due(user, queues):
                with transaction.atomic():
                    notify([user], [(None, "\n".join([_("Your work on %(day)s") % {"day": today}, *lines]))])
        cache.set(LAST_ROUND, (today, latest), None)


def _what_is_due(user: User, queues: list[Queue]) -> list[str]:
    lines = [
        (
            _("%(record)s was due on %(day)s: %(what)s")
            if each.is_overdue
            else _("%(record)s is due on %(day)s: %(what)s")
        )
        % {"record": each.record, "day": each.record.due_on, "what": Truncator(each.what).chars(80)}
        for each in assignments_of(user, MOST_NAMED)
        if each.is_due_soon
    ]
    # Their own work is worth a mail only once some of it falls due.
    if lines or any(each.count for each in work_of(user, [queue for queue in queues if not queue.mine])):
        lines += [f"{each.queue.label}: {each.amount}" for each in work_of(user, queues) if each.count]
    return lines
