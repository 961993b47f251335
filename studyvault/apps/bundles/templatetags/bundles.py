from typing import Any

from django import template

from studyvault.apps.bundles import selectors
from studyvault.apps.studies.entitlement import Viewer

register = template.Library()


@register.simple_tag
def bundle_panel(viewer: Viewer) -> dict[str, Any]:
    """Return the panel's context: the viewer's latest bundle and latest check."""
    bundle, check = (
        selectors.list_own_bundles(viewer).filter(is_check=flag).first() for flag in (False, True)
    )
    return {
        "bundle": bundle,
        "stale": bundle and selectors.is_stale(viewer, bundle),
        "check": check,
        "report": check and selectors.get_check_report(viewer, check),
        "would_expose": viewer.holds_outcomes and selectors.is_blind_staff(viewer),
        "unstamped_head": selectors.list_overdue_heads().filter(study_id=viewer.study.id).first(),
        "fingerprint": selectors.get_site_fingerprint(),
    }
