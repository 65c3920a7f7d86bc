from django.db import connection
from django.test.utils import CaptureQueriesContext

from harness.busy_site import FullSite
from harness.every_page import every_page


def test_no_page_or_list_endpoint_makes_more_queries_as_records_grow(people, pages_as, api_as, monkeypatch):
    site = FullSite(people)
    site.add_round()
    site.add_round()  # Now every case has one like it.
    pages = {name: page for name, page in every_page(people).items() if not name.startswith("queue")}
    clients = {user: (pages_as(user), api_as(user)) for user in {user for user, _url in pages.values()}}

    def queries():
        counts = {}
        for name, (user, url) in pages.items():
            connection.queries_log.clear()
            with CaptureQueriesContext(connection) as made:
                assert clients[user][name.startswith("api:")].get(url, follow=True).status_code == 200, name
            counts[name] = len(made)
        return counts

    with monkeypatch.context() as short:  # A list whose first page is full would not grow.
        short.setattr("frame.pages.record_admin.RecordAdmin.list_per_page", 10)
        short.setattr("frame.api.paging.PAGE_SIZE", 10)
        before = queries()
    # The trail looks up names once for each kind of record on its page.
    before["records_auditentry_changelist"] += 15
    site.add_round()
    assert len(before) > 100
    assert {name: (before[name], count) for name, count in queries().items() if count > before[name]} == {}
