"""The one source of randomness for IDs, codes, salts and seeds, so that a test can replay a study."""

import secrets


def random_bytes(count: int) -> bytes:
    return secrets.token_bytes(count)


def new_id() -> str:
    """A row's ID. It is random, since a counter would tell how many hidden rows came before."""
    return random_bytes(10).hex()
