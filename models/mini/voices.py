"""The General MIDI sound of each role: its program, octave, level and place in the stereo field."""

from dataclasses import dataclass

from ...layout import INSTRUMENTS, REGISTERS, Role

# Programs count from 0. A key of "timbre lane", "lane" or "timbre" overrides the default, in that order.
_PROGRAMS: dict[str, dict[str, int]] = {
    "acoustic_piano": {"": 0},
    "electric_piano": {"": 4, "electronic": 5},
    "plucked_keyboard": {"": 6, "electronic": 7, "driven": 7, "funky": 7},
    "mallet_bell": {"": 11, "figure": 10, "symphonic figure": 8, "electronic figure": 12, "acoustic figure": 11},
    "organ": {"": 16, "driven": 18, "symphonic": 19, "heavy": 19, "funky": 17},
    "accordion_harmonica": {"": 21, "lead": 22, "symphonic lead": 21},
    "acoustic_guitar": {"": 25, "symphonic": 24, "lead": 24},
    "electric_guitar": {
        "": 27,
        "lead": 29,
        "driven": 29,
        "driven comp": 30,
        "heavy": 30,
        "acoustic": 26,
        "acoustic lead": 26,
    },
    "bass": {
        "": 33,
        "driven": 34,
        "electronic": 38,
        "symphonic": 43,
        "acoustic": 32,
        "heavy": 34,
        "beats": 39,
        "funky": 36,
    },
    "strings": {"": 48, "natural pad": 49, "acoustic lead": 40},
    "orchestral": {"": 46, "comp": 45},
    "synth_strings": {"": 50, "comp": 90},
    "choir_voice": {"": 52, "lead": 53},
    "brass": {"": 61, "lead": 56, "symphonic lead": 60, "electronic": 62, "funky lead": 61},
    "sax": {"": 65, "driven": 66, "acoustic": 66},
    "woodwind": {"": 73, "figure": 71},
    "synth_lead": {"": 80, "electronic": 81},
    "synth_pad": {"": 89, "electronic": 90, "comp": 90},
    "synth_fx": {"": 98, "electronic": 99, "pad": 95},
    "world_plucked": {"": 107, "comp": 104, "acoustic": 105, "acoustic comp": 105},
    "reverse_cymbal": {"": 119},
    "sound_fx": {"": 122},
    # No particular instrument, as in a layout heard in a recording, so each style takes its usual one.
    "other": {
        "": 0,
        "driven": 29,
        "heavy": 30,
        "electronic": 90,
        "electronic lead": 81,
        "symphonic": 48,
        "acoustic": 25,
        "beats": 4,
        "funky": 4,
    },
}
_KITS = {  # program and volume
    "natural": (0, 127),
    "driven": (16, 116),
    "electronic": (25, 100),
    "symphonic": (16, 116),
    "acoustic": (32, 127),
    "heavy": (16, 116),
    "beats": (25, 104),
    "funky": (8, 108),
}
_LANE_VOLUMES = {"lead": 72, "bass": 66, "comp": 54, "figure": 56, "pad": 50}
_LANE_REVERB = {"lead": 60, "bass": 8, "comp": 45, "figure": 70, "pad": 90}
_LANE_PANS = {"lead": 0, "bass": 0, "comp": -24, "figure": 28, "pad": 8}
# In dB. The first evens out programs that are far from the rest in level; the second tames those that mask the cymbals.
_TRIM_DB = {0: 4, 11: -4, 12: 3, 27: 6, 30: -1, 45: 3, 46: -3, 49: 3, 60: -6, 61: 4, 80: -5, 81: -3, 89: 7, 119: 10}
_TRIM_DB |= {6: -3, 7: -2, 25: -1, 29: -2, 104: -3, 107: -3, 122: -6}
_HIGH_REGISTER_DB = -2.5  # the ear is keener there
_LOW_LEADS = {"sax", "brass", "electric_guitar", "acoustic_guitar", "choir_voice"}

# Each piece of the kit as (General MIDI key, velocity factor). The factors lift cymbals that SoundFonts keep quiet.
DRUM_SOUNDS = {
    "drums": {
        "kick": (36, 0.69),
        "snare": (38, 0.84),
        "ghost": (38, 0.31),
        "rim": (37, 1.05),
        "clap": (39, 0.75),
        "hat": (42, 1.25),
        "open": (46, 0.95),
        "ride": (51, 1.25),
        "crash": (49, 0.64),
        "tom_high": (50, 0.54),
        "tom_mid": (47, 0.54),
        "tom_low": (43, 0.58),
    },
    "percussion": {
        "kick": (64, 0.43),
        "snare": (63, 0.43),
        "ghost": (62, 0.25),
        "rim": (77, 0.34),
        "clap": (63, 0.43),
        "hat": (62, 0.31),
        "open": (61, 0.31),
        "ride": (62, 0.31),
        "crash": (41, 0.43),
        "tom_high": (60, 0.37),
        "tom_mid": (63, 0.43),
        "tom_low": (41, 0.43),
    },
}


@dataclass(frozen=True)
class Voice:
    name: str
    program: int
    is_drums: bool
    volume: int
    pan: int
    reverb: int


def voice_for(role: Role, lane: str, timbre: str) -> Voice:
    if lane == "drums":
        kit, volume = _KITS[timbre]
        return Voice(role.instrument, kit, is_drums=True, volume=volume, pan=64, reverb=30)
    programs = _PROGRAMS[role.instrument]
    program = next(programs[key] for key in (f"{timbre} {lane}", lane, timbre, "") if key in programs)
    trim_db = _TRIM_DB.get(program, 0) + _HIGH_REGISTER_DB * (role.register == "high" and lane != "lead")
    volume = min(127, round(_LANE_VOLUMES[lane] * 10 ** (trim_db / 40)))
    side = -1 if INSTRUMENTS.index(role.instrument) % 4 == 3 else 1  # so that two in one lane tend to sit apart
    name = f"{role.instrument} {role.register} {lane}"
    return Voice(name, program, False, volume, 64 + side * _LANE_PANS[lane], _LANE_REVERB[lane])


def transposition(role: Role, lane: str, key_shift: int) -> int:
    """Semitones from the score's C major or A minor to the song's key and the role's register."""
    register = REGISTERS.index(role.register)
    if lane == "bass":
        return (key_shift + 2) % 12 - 2 + 12 * register
    sits_low = role.instrument == "sound_fx" or (lane == "lead" and role.instrument in _LOW_LEADS)
    octaves = register - 1 - sits_low
    return (key_shift + 5) % 12 - 5 + 12 * octaves
