"""Which addresses a webhook may reach."""

import socket
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.utils.translation import gettext as _
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from frame.records.refusals import Refused

NAT64 = ip_network("64:ff9b::/96")


def parse_target(address: str) -> Url:
    """Refuse what can be refused without looking the name up."""
    try:
        url = parse_url(address)
    except LocationParseError:
        url = Url()
    if url.scheme not in ("http", "https") or not url.host or url.auth:
        raise Refused({"address": _("Give an http or https address, with no user name or password in it.")})
    host = url.host.strip("[]")
    with suppress(ValueError):
        _refuse_unless_allowed(host, "127.0.0.1" if host == "localhost" else host)
    return url


def resolve(url: Url) -> str:
    """Return the IP address to connect to. Connecting to that, not the name, leaves no gap to rebind it in."""
    host = (url.host or "").strip("[]")
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    for address in addresses:
        _refuse_unless_allowed(host, address)
    return min(addresses, key=lambda address: ":" in address)


def is_allowed(host: str, address: str) -> bool:
    """Decide on a name and one IP address of it: public, or named in `QMS_WEBHOOK_ALLOW`."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ip_address(ip.packed[-4:]) if ip in NAT64 else ip)
    for allowed in settings.WEBHOOK_ALLOW:
        with suppress(ValueError):
            if allowed.lower() == host or ip in ip_network(allowed, strict=False):
                return True
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def _refuse_unless_allowed(host: str, address: str) -> None:
    if not is_allowed(host, address):
        message = _(
            "%(host)s is a loopback, link-local or private address. Name it in QMS_WEBHOOK_ALLOW to use it."
        )
        raise Refused({"address": message % {"host": host}})
