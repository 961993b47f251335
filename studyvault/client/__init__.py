"""A client for a StudyVault server. It needs no Django."""

from studyvault.client.connection import ApiError, Client
lazy from studyvault.client.locks import check_package, connect_study, lock_draft, lock_package
lazy from studyvault.client.models import package_model

__all__ = [
    "ApiError",
    "Client",
    "check_package",
    "connect_study",
    "lock_draft",
    "lock_package",
    "package_model",
]
