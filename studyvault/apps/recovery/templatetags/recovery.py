from django import template

from studyvault.apps.recovery import selectors
from studyvault.apps.studies.selectors.restore_details import get_restore_warning

register = template.Library()
register.simple_tag(get_restore_warning)
register.simple_tag(selectors.list_key_warnings)
register.simple_tag(selectors.is_key_copy_confirmed)
