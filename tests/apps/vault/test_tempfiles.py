import io
import random
import tempfile

from studyvault.apps.vault.tempfiles import open_encrypted_tempfile


def test_seek_and_read_match_bytesio():
    rng = random.Random(0)
    chunks = [rng.randbytes(size) for size in (0, 1, 200_000, 65_536, 0, 7)]
    reference = io.BytesIO(b"".join(chunks))
    with open_encrypted_tempfile(chunks) as file:
        for _ in range(200):
            seek_args = rng.choice(
                [(rng.randrange(270_000), io.SEEK_SET), (-9, io.SEEK_END), (3, io.SEEK_CUR)]
            )
            size = rng.choice([-1, 0, 2, 70_000])
            assert (file.seek(*seek_args), file.read(size)) == (
                reference.seek(*seek_args),
                reference.read(size),
            )


def test_the_spool_holds_no_plaintext(monkeypatch):
    spool = io.BytesIO()
    monkeypatch.setattr(tempfile, "SpooledTemporaryFile", lambda size: spool)
    with open_encrypted_tempfile([b"malignant" * 1000]) as file:
        assert file.read(9) == b"malignant"
        assert len(spool.getvalue()) > 9000 and b"malignant" not in spool.getvalue()
