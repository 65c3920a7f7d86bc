from django import template

from frame.health import checks as health
from frame.records.models import User
from frame.records.roles import Role

register = template.Library()


@register.inclusion_tag("records/failing_checks.html")
def failing_checks(user: User) -> dict[str, list[health.Check]]:
    """Show an administrator, who can mend it, what is not working."""
    checks = health.checks() if user.has_role(Role.ADMINISTRATOR) else ()
    return {"checks": [check for check in checks if not check.is_ok]}
