"""The API routes of each preparation feature."""

from ninja import Router

from studyvault.apps.preparation.api import layouts, precision, samples, shipments, sizes

router = Router()
for _module in (sizes, samples, layouts, precision, shipments):
    router.add_router("", _module.router)
