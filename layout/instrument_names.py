"""What people call the 25 instrument categories. The grouping follows General MIDI's."""

from difflib import get_close_matches

from .errors import unknown
from .vocabulary import INSTRUMENTS

_GUITARS = ("acoustic_guitar", "electric_guitar")
_SYNTHS = ("synth_lead", "synth_pad", "synth_strings", "synth_fx")
_NAMES = {
    ("acoustic_piano", "electric_piano"): "piano",
    ("acoustic_piano", "electric_piano", "organ", "plucked_keyboard"): "keyboard",
    ("acoustic_piano",): "grand piano, upright piano, felt piano",
    ("electric_piano",): "rhodes, wurlitzer, e piano, rhodes piano",
    ("plucked_keyboard",): "harpsichord, clavinet, clavichord",
    ("mallet_bell",): "mallet, bell, marimba, xylophone, vibraphone, glockenspiel, celesta, music box, chime, "
    "dulcimer, singing bowl",
    ("organ",): "hammond, hammond organ, harmonium",
    ("accordion_harmonica",): "accordion, harmonica, bandoneon, concertina, melodica",
    _GUITARS: "guitar",
    ("acoustic_guitar",): "classical guitar, nylon guitar, spanish guitar, ukulele, nylon string guitar, "
    "steel string guitar, 12 string guitar, twelve string guitar, flamenco guitar, fingerpicked guitar, tres guitar",
    (
        "electric_guitar",
    ): "distorted guitar, overdriven guitar, wah guitar, telecaster, stratocaster, power chord, pedal steel",
    ("bass",): "bassline, bass line, bass guitar, electric bass, synth bass, double bass, upright bass, sub bass, "
    "808, 808 bass, synth bassline",
    ("strings",): "string, violin, viola, cello, fiddle, contrabass, erhu",
    ("orchestral",): "harp, timpani, pizzicato, orchestra hit",
    ("choir_voice",): "choir",
    ("brass",): "trumpet, trombone, tuba, horn, french horn, cornet, flugelhorn, synth brass",
    ("sax",): "saxophone",
    ("woodwind",): "flute, clarinet, oboe, bassoon, piccolo, recorder, ocarina, english horn, bass clarinet, "
    "tin whistle, shakuhachi, duduk, bagpipe, panpipe, pan flute, bansuri, dizi, penny whistle",
    _SYNTHS: "synth, synthesizer, synthesiser",
    ("synth_lead",): "lead synth",
    ("synth_pad",): "pad",
    ("synth_fx",): "synth effect",
    ("world_plucked",): "sitar, banjo, koto, shamisen, kalimba, mandolin, oud, lute, guzheng, pipa, bouzouki, "
    "kora, balalaika, zither, charango",
    ("percussion",): "conga, bongo, shaker, tambourine, taiko, cowbell, woodblock, steel drum, hand drum, "
    "taiko drum, timbale, tabla, djembe, cajon, bodhran, dhol, darbuka, castanet, guiro, gong, clap, handclap, maraca",
    ("reverse_cymbal",): "riser",
    ("sound_fx",): "sound effect, sfx",
    ("drums",): "drum, drum kit, drum set, drum machine, drummer, drumming, bass drum, kick drum, snare, snare drum, "
    "hi hat, hihat, cymbal, drumbeat, drum beat, breakbeat, double bass drum, double bass drumming",
}
CATEGORIES_BY_NAME: dict[str, tuple[str, ...]] = {
    **{category.replace("_", " "): (category,) for category in INSTRUMENTS},
    **{name: categories for categories, names in _NAMES.items() for name in names.split(", ")},
}
"""Lower-case names, each with the categories it can mean, the likeliest first."""


def everyday_name(categories: tuple[str, ...]) -> str:
    """ "guitar" for both kinds of guitar."""
    name = _NAMES.get(categories, "").partition(",")[0] if len(categories) > 1 else ""
    return name or " or ".join(categories).replace("choir_voice", "voices").replace("_", " ")


def unknown_instrument(name: object) -> str:
    """The message for a name that is no category. For "violin" it suggests strings."""
    near = get_close_matches(str(name)[:60].lower().replace("_", " "), CATEGORIES_BY_NAME, n=1)
    return unknown("instrument", name, INSTRUMENTS, CATEGORIES_BY_NAME[near[0]][0] if near else None)
