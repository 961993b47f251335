"""The template tag behind the banner that a demo site shows on every page."""

from django import template
from django.conf import settings

from studyvault.demo import PASSWORD

register = template.Library()


@register.simple_tag(name="demo_password")
def get_demo_password() -> str:
    """Return the password that all demo accounts share, or "" on a real site."""
    return PASSWORD if settings.DEMO else ""
