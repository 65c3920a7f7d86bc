"""An SMTP server on this machine that keeps what is sent to it."""

import email
import email.policy
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller

from tests.running_system import free_port


class Mailbox(list):
    port = 0
    refuses_at = None
    """The command, such as `RCPT`, that the server answers with a refusal."""

    def _answer(self, command):
        return "554 5.7.1 Relay access denied" if command == self.refuses_at else "250 OK"

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self._answer("MAIL")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self._answer("RCPT")

    async def handle_DATA(self, server, session, envelope):
        if self.refuses_at:
            return self._answer("DATA")
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    @contextmanager
    def listening(self):
        server = Controller(self, hostname="127.0.0.1", port=self.port)
        server.start()
        try:
            yield
        finally:
            server.stop()


@pytest.fixture
def mailbox(settings):
    """The site's mail server. It is down outside `with mailbox.listening():`."""
    mailbox = Mailbox()
    mailbox.port = free_port()
    settings.EMAIL_IS_CONFIGURED, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
    return mailbox
