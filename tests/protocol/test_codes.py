import re
from itertools import combinations

from studyvault.protocol import codes

SECRET = bytes(32)
SPECIMENS = [f"specimen {number}" for number in range(500)]


def test_each_team_has_its_own_codes_in_code_order():
    first, second = (codes.build_code_key(SECRET, prefix, SPECIMENS) for prefix in ("AA", "AC"))
    assert first.codes == sorted(set(first.codes))
    assert sorted(first.specimens) == sorted(SPECIMENS)
    assert not {code[3:-1] for code in first.codes} & {code[3:-1] for code in second.codes}
    assert first.specimens != second.specimens
    assert all(re.fullmatch(r"AA-[2346789ACDFGHJKMNPRTWXY]{8}", code) for code in first.codes)


def test_the_order_of_the_manifest_changes_nothing():
    assert codes.build_code_key(SECRET, "AA", SPECIMENS[::-1]) == codes.build_code_key(
        SECRET, "AA", SPECIMENS
    )


def test_a_collision_gets_another_code(monkeypatch):
    derive_characters = codes._derive_characters
    monkeypatch.setattr(
        codes, "_derive_characters", lambda secret, text, n: "222222" + derive_characters(secret, text, 1)
    )
    assert len(set(codes.build_code_key(SECRET, "AA", SPECIMENS[:20]).codes)) == 20


def test_every_wrong_character_and_every_swap_is_caught():
    for code in [
        *codes.build_code_key(SECRET, "AC", SPECIMENS[:30]).codes,
        codes.derive_specimen_pseudonym(SECRET, "007"),
    ]:
        assert codes.is_well_formed(code)
        characters = code.replace("-", "")
        variants = {
            characters[:index] + other + characters[index + 1 :]
            for index in range(len(characters))
            for other in codes.ALPHABET
        }
        for i, j in combinations(range(len(characters)), 2):
            swapped = list(characters)
            swapped[i], swapped[j] = swapped[j], swapped[i]
            variants.add("".join(swapped))
        assert not any(
            codes.is_well_formed(codes.normalise_code(variant)) for variant in variants - {characters}
        )


def test_case_spaces_and_dashes_do_not_matter():
    assert codes.normalise_code(" ac–23 46789a ") == "AC-2346789A"
