"""Byte-for-byte comparison of two crawls. Only known commitments, hashes and signatures are masked, by value."""

import difflib
import gzip
import hashlib
import io
import re
import subprocess
import zipfile
import zlib
from contextlib import suppress

from studyvault.apps.ledger.models import Entry
from tests.blinding import apps

HEXADECIMAL = re.compile(rb"[0-9a-f]{8,}")


def get_masks(world):
    """Return the values that may differ, by label. All are salted commitments, or derived from them."""
    masks = {}
    for entry in Entry.objects.filter(study_id=world.study.id, chain="public").order_by("position"):
        header = entry.header
        values = {"hash": entry.hash, "signature": entry.signature, "anchor": header.anchor}
        values |= {f"commitment to {name}": file.commitment for name, file in header.files.items()}
        values |= {f"signed digest {n}": signature.digest for n, signature in enumerate(header.signatures)}
        masks |= {f"{name} of entry {entry.position}": value for name, value in values.items() if value}
    for get_app_masks in apps.list_declarations("get_masks"):
        masks |= get_app_masks(world)
    return masks


def apply_masks(content, masks):
    """Replace each masked value with its label. A page may truncate a hash, so prefixes match too."""

    def replace_match(match):
        digits = match[0].decode()
        name = next((name for name, value in masks.items() if value.startswith(digits)), None)
        return f"<{len(digits)} characters of the {name}>".encode() if name else match[0]

    return HEXADECIMAL.sub(replace_match, content)


def unpack_and_mask(content, masks):
    """Unpack ZIP, gzip and PDF containers recursively, and mask their content."""
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [(info, archive.read(info)) for info in archive.infolist()]
        # An archive may list the digests of its own members, which are themselves compared.
        masks = masks | {
            f"digest of {info.filename}": hashlib.sha256(part).hexdigest() for info, part in parts
        }
        return archive.comment + b"\n".join(
            apply_masks(
                repr((info.filename, info.date_time, info.comment, info.extra, len(part))).encode(), masks
            )
            + b"\n"
            + unpack_and_mask(part, masks)
            for info, part in parts
        )
    if content.startswith(b"\x1f\x8b"):
        return content[:10] + unpack_and_mask(gzip.decompress(content), masks)
    return apply_masks(_extract_pdf_content(content) if content.startswith(b"%PDF") else content, masks)


def _extract_pdf_content(content):
    """Return the text, metadata, images and drawing commands. Glyphs are omitted: they depend on masked values."""
    parts = [
        subprocess.run(command, input=content, capture_output=True, check=True).stdout
        for command in (["pdftotext", "-raw", "-", "-"], ["pdfinfo", "-custom", "-"])
    ]
    for head, stream in re.findall(rb"obj\s*(<<(?:(?!endobj).)*?)stream\r?\n(.*?)endstream", content, re.S):
        with suppress(zlib.error):
            stream = zlib.decompress(stream)
        if re.search(rb"/Image|/EmbeddedFile", head):
            parts.append(stream)
        elif stream.isascii() and re.search(rb"\s(cm|re|l)\s", stream):
            parts.append(re.sub(rb"\bBT\b.*?\bET\b", b"", stream, flags=re.S))
    return b"\n".join(parts)


def _serialize_response(response, masks):
    body = unpack_and_mask(response.body, masks)
    # The packed size of a container follows the masked values in it.
    headers = [pair for pair in response.headers if pair != ("Content-Length", str(len(response.body)))]
    return b"\n".join([b"%d" % response.status, apply_masks(repr(headers).encode(), masks), body])


def find_differences(first, second):
    """`first` and `second` are each (responses, masks). Return a diff for each request that differs."""
    (first_responses, first_masks), (second_responses, second_masks) = first, second
    differences = {}
    for request in sorted(first_responses.keys() | second_responses.keys()):
        first_response, second_response = first_responses.get(request), second_responses.get(request)
        if first_response is None or second_response is None:
            # Nobody can guess the ID of a hidden row, so it may exist in one world only. It must not be served.
            if (first_response or second_response).is_served:
                differences[request] = "It is served in one world only."
        elif first_response != second_response and (
            first_text := _serialize_response(first_response, first_masks)
        ) != (second_text := _serialize_response(second_response, second_masks)):
            lines = (
                text.decode(errors="backslashreplace").splitlines() for text in (first_text, second_text)
            )
            changed = list(difflib.unified_diff(*lines, n=0, lineterm=""))[2:10]
            differences[request] = "\n".join(line[:400] for line in changed)
    return differences
