"""The checks that every plugin must pass. Call `check_plugin(YourPlugin)` from a test."""

from analytics.conformance.subject import BrokenContract
from analytics.conformance.suite import check_plugin

__all__ = ["BrokenContract", "check_plugin"]
