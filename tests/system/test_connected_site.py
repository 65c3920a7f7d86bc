"""A real system between a company's identity provider and its mail server, both started here."""

import re

import pytest

from harness.fixtures.mailbox import Mailbox
from harness.fixtures.pages import click, log_in
from harness.running_system import RunningSystem, free_port
from harness.stream_client import StreamClient
from qms.runtime.processes import wait_until
from tests.identity_provider import CLIENT_ID, CLIENT_SECRET, identity_provider

PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def site():
    mailbox = Mailbox()
    mailbox.port = free_port()
    with identity_provider() as provider, mailbox.listening():
        settings = {
            "QMS_OIDC_ISSUER": f"{provider.issuer}/",
            "QMS_OIDC_CLIENT_ID": CLIENT_ID,
            "QMS_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}",
            "QMS_FROM_EMAIL": "qms@plant.example",
        }
        with RunningSystem(env=settings) as system:
            system.provider, system.mailbox = provider, mailbox
            system.tokens("qa", "reporter")
            yield system


def sign_on(site, page, email):
    site.provider.claims = {"sub": email, "email": email, "email_verified": True}
    click(page, "Log in with your company account")
    page.wait_for_url(f"{site.provider.issuer}/authorize?*")
    click(page, "Continue")
    page.wait_for_url(f"{site.url}/admin/**")


def mail_to_qa(site, subject):
    def found():
        return [
            each for each in site.mailbox if each["To"] == "qa@plant.example" and subject in each["Subject"]
        ]

    assert wait_until(found, 120), site.output
    (message,) = found()
    assert message["From"] == "qms@plant.example"
    return message.get_content()


def test_a_stranger_at_the_provider_gets_no_account(site, page):
    page.goto(site.url)
    sign_on(site, page, "stranger@plant.example")
    page.wait_for_selector(".message:has-text('No active account here matches')")


def test_an_alarm_is_mailed_its_link_opens_after_single_sign_on_and_the_digest_follows(site, page):
    client = StreamClient(site)
    client.add_stream("PRESS", 3)
    client.send("PRESS", 300)
    client.watch("PRESS", "hotelling_t2")
    client.send("PRESS", 10, shift=10)
    link = re.search(r"http\S+", mail_to_qa(site, "v1 up"))[0]

    page.goto(link)
    sign_on(site, page, "qa@plant.example")
    assert page.url == link
    assert "v1 up" in page.inner_text("main")
    assert page.inner_text(".account summary") == "Test qa"

    client.call("nonconformances/", {"title": "Chipped tablets", "description": "Seen at the press."})
    site.stop()
    site.start()  # Every periodic task runs at a start.
    assert re.search(r"(?i)to assess: 1", mail_to_qa(site, "Your work on"))


def test_typing_keeps_a_login_alive_and_a_form_outlasts_one_that_has_ended(site, page):
    page.clock.install()
    log_in(page, "reporter", f"{site.url}/admin/capa/nonconformance/add/")
    page.fill("[name=title]", "Chipped tablets")
    page.clock.fast_forward("20:00")
    with page.expect_response("**/still-here/") as renewal:
        page.fill("[name=description]", 'First line\nand "a second" one')
    assert "Max-Age=1800" in renewal.value.header_value("set-cookie")

    page.context.clear_cookies(name="sessionid")
    page.click("form.card button.primary")
    sign_on(site, page, "reporter@plant.example")
    click(page, "Save it now")
    page.wait_for_selector("h1:has-text('NC-')")
    assert 'First line\nand "a second" one' in page.inner_text("main")


def test_long_words_stay_on_a_phones_screen_and_the_trails_reason_on_a_laptops(site, page):
    address = site.python(
        "from harness.fixtures.cases import Cases; from harness.fixtures.people import People; "
        "print(Cases(People()).investigating('Inadequate maintenance', title='Unbroken' * 24).get_absolute_url())"
    )
    page.set_viewport_size(PHONE)
    log_in(page, "qa", site.url)
    for path in (
        address,
        f"{address}comment/",
        "/admin/capa/nonconformance/",
        "/admin/search/?q=Unbroken",
        "/",
        "/admin/metrics/",
    ):
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path

    pareto = page.locator("canvas[aria-label*=Pareto][width]")
    lines = pareto.evaluate(
        "canvas => Chart.getChart(canvas).scales.y.getLabelItems().flatMap(item => item.label)"
    )
    room = pareto.evaluate(
        "canvas => Chart.getChart(canvas).scales.y.getLabelItems()[0].options.translation[0]"
    )
    widths = pareto.evaluate(
        "(canvas, lines) => lines.map(line => Object.assign(canvas.getContext('2d'), "
        "{font: `12px ${Chart.defaults.font.family}`}).measureText(line).width)",
        lines,
    )
    assert " ".join(lines).startswith("Inadequate maintenance")
    assert max(widths) <= room

    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site.url}/admin/records/auditentry/")
    assert page.eval_on_selector(".scroll", "box => box.scrollWidth <= box.clientWidth")
