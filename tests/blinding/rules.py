"""The vocabulary of the expected-access tables."""

from studyvault.apps.studies.models import Stage

STAFF = "coordinator statistician"
TEAM = "investigator teammate"
INVESTIGATORS = f"{TEAM} rival"
MEMBERS = f"{STAFF} {INVESTIGATORS} analyst"
SIGNED_IN = f"{MEMBERS} former outsider administrator"
ANYONE = f"{SIGNED_IN} nobody"
NO_ONE = frozenset()

# What a column may hold. There is no class for study content.
FIELD_CLASSES = {
    "id": "a random ID, or a link to other rows or to sealed files",
    "time": "when something happened or is due",
    "state": "a flag, a count of actions, or one of a fixed set of words",
    "size": "the size of an upload, which its stored file also has, and which no page shows",
    "name": "the name or address of a person, team or study",
    "public": "settings and ledger facts, which hold no value of any specimen",
    "digest": "a salted commitment, a hash of one, a public key or a signature",
    "secret": "a key or credential, encrypted or hashed",
}


def allow(people, since=Stage.SETUP, until=Stage.CLOSED):
    """Return the (person, stage) pairs for `people`, from `since` to `until` inclusive. Combine rules with `|`."""
    assert set(people.split()) <= set(ANYONE.split()), people
    return frozenset((name, stage) for name in people.split() for stage in Stage if since <= stage <= until)


def get_latest_ids(rows, key):
    """Return the ID of the last row for each value of `key`, in the order in which the values first appear."""
    return list({key(row): row.id for row in rows}.values())
