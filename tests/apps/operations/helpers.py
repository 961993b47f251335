def set_storage_directory(settings, directory):
    config = {
        "BACKEND": "studyvault.apps.vault.storage.DurableFileSystemStorage",
        "OPTIONS": {"location": directory},
    }
    settings.STORAGES = settings.STORAGES | {"default": config}
