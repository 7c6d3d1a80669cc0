from dataclasses import replace

import pytest

from musiclayout.layout import KEYS, Layout, LayoutError, Role, Section, bar_seconds, beats_per_bar, parse_key

BAND = ("drums:low:dense:high", "bass:low:med:high", "organ:mid:med:high")


def song(*parts):
    return Layout(
        tuple(
            Section(f"s{index}", 8 * index, 8 * index + 8, label, tuple(map(Role.parse, roles)), family)
            for index, (label, family, roles) in enumerate(parts)
        )
    )


def test_unwritten_fields_are_derived():
    layout = song(
        ("intro", None, ["strings:mid:sparse:low"]),
        ("chorus", "A", BAND),
        ("chorus", "A", BAND),
        ("breakdown", None, ["drums:low:sparse:low"]),
        ("chorus", "A", BAND[:2]),
        ("outro", "A", ["sax:mid:sparse:low"]),
    )

    def column(derive):
        return " ".join(map(derive, layout.sections))

    assert column(layout.variation_of) == "unique same same unique light_var strong_var"
    assert column(layout.change_of) == "entry lift continuation drop lift outro"
    assert column(layout.texture_of) == "harmonic_bed rhythm_driven rhythm_driven percussive rhythm_driven sparse_pulse"
    assert column(layout.family_role_of) == (
        "intro_anchor primary_repeat adjacent_variant unique primary_repeat outro_anchor"
    )
    assert [layout.prototype_of(section) for section in layout.sections[:3]] == [None, None, layout.sections[1]]
    assert layout.texture_of(replace(layout.sections[0], texture="other")) == "other"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"roles": ()}, "at least one role"),
        ({"roles": (Role.parse("bass:low:med:low"), Role.parse("bass:low:dense:high"))}, "register twice"),
        ({"end_s": float("nan")}, "end is nan"),
        ({"family": None, "variation": "same"}, "needs a family"),
        ({"variation": "unique"}, "cannot be 'unique'"),
        ({"id": "a,b"}, "without commas"),
    ],
)
def test_an_invalid_section_cannot_be_made(changes, message):
    first, second = song(("verse", "A", BAND), ("verse", "A", BAND)).sections
    with pytest.raises(LayoutError, match=message):
        Layout((first, replace(second, **changes)))


def test_keys():
    assert [str(parse_key(name.lower())) for name in KEYS] == list(KEYS)
    assert len(set(KEYS)) == 24
    assert {str(parse_key(name)) for name in ("Gbm", "f sharp min", "F♯ MINOR", "G-flat minor")} == {"F# minor"}
    assert (parse_key("Bb").tonic, parse_key("Bb").minor) == (10, False)
    with pytest.raises(LayoutError, match="Unknown key"):
        parse_key("H dur")


def test_bars_count_quarter_notes():
    assert (beats_per_bar("6/8"), beats_per_bar("2/2"), bar_seconds(90, "3/4")) == (3, 4, 2)
    with pytest.raises(LayoutError, match="Unknown time signature"):
        beats_per_bar("4/3")
