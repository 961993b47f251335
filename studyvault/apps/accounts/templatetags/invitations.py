from django import template

from studyvault.apps.accounts.selectors import filter_invitation_links

register = template.Library()
register.filter(filter_invitation_links)
