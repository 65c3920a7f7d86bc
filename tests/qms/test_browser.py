"""The `page` fixture's own guard, on which every browser test relies."""

from qms.runtime.processes import wait_until


def test_errors_and_requests_to_other_hosts_are_noticed(page, page_problems):
    # The request is stopped inside the browser, and the name could never resolve.
    page.set_content('<img src="http://other.invalid/a.png"><script>console.error("bad"); oops()</script>')
    expected = ("Request to another host", ": bad", "oops is not defined")
    assert wait_until(lambda: page.evaluate("1") and all(text in str(page_problems) for text in expected), 10)
    page_problems.clear()
