from django import template

from apps.records import health
from apps.records.models import User
from apps.records.roles import Role

register = template.Library()


@register.inclusion_tag("records/failing_checks.html")
def failing_checks(user: User) -> dict[str, list[health.Check]]:
    """Show an administrator, who can mend it, what is not working."""
    checks = health.checks() if user.has_role(Role.ADMINISTRATOR) else ()
    return {"checks": [check for check in checks if not check.is_ok]}
