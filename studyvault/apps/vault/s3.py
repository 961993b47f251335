"""Sealed files in an S3 bucket."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage
from storages.utils import safe_join

from studyvault.apps.vault.cipher import CHUNK_SIZE


class BucketStorage(S3Storage):
    """Raises OSError on failure, as file system storage does, so that a job is retried after an outage."""

    def __init__(self, **options: Any) -> None:
        client_config = Config(
            connect_timeout=5,
            read_timeout=30,
            retries={"mode": "standard", "total_max_attempts": 3},
            # Many S3 servers reject boto3's default CRC headers and trailers. Each read checks the commitment.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            max_pool_connections=32,
            s3={"addressing_style": "path" if options.get("endpoint_url") else "auto"},
        )
        super().__init__(
            client_config=client_config, transfer_config=TransferConfig(use_threads=False), **options
        )

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        """Fetch the object in one request. `S3Storage` makes three."""
        spool = tempfile.SpooledTemporaryFile(8 * CHUNK_SIZE)  # noqa: SIM115 (the caller closes it)
        with _translate_errors():
            shutil.copyfileobj(
                self.bucket.meta.client.get_object(**self._locate_object(name))["Body"], spool, CHUNK_SIZE
            )
        spool.seek(0)
        return File(spool, name)

    def _save(self, name: str, content: Any) -> str:
        """Upload a small file in one request, which avoids the set-up cost of a multipart transfer."""
        with _translate_errors():
            if content.size > CHUNK_SIZE:
                return super()._save(name, content)
            self.bucket.meta.client.put_object(**self._locate_object(name), Body=b"".join(content.chunks()))
        return name

    def _locate_object(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": safe_join(self.location, name)}

    def exists(self, name: str) -> bool:
        with _translate_errors():
            return super().exists(name)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response["Error"].get("Code")
        raise (FileNotFoundError if code == "NoSuchKey" else OSError)(f"S3 answered {code}") from error
    except (BotoCoreError, Boto3Error) as error:
        raise OSError(f"S3 failed with {type(error).__name__}") from error
