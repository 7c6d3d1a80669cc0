"""Differently worded prompts, each with what its plan must be like, whichever model wrote it."""

from musiclayout.layout import bar_seconds

PIANOS = {"acoustic_piano", "electric_piano"}
GUITARS = {"acoustic_guitar", "electric_guitar"}


def instruments(*sections):
    return {role.instrument for section in sections for role in section.roles}


def lasts(seconds):
    return lambda layout: layout.duration_s == seconds


def has(**values):
    return lambda layout: all(getattr(layout, name) == value for name, value in values.items())


def features(*names):
    def check(layout):
        return sum(s.duration_s for s in layout.sections if instruments(s) & set(names)) > layout.duration_s / 2

    return check


def lacks(*names):
    """No instrument and no label of these names."""
    return lambda layout: not set(names) & (instruments(*layout.sections) | {s.label for s in layout.sections})


def only(*names):
    return lambda layout: instruments(*layout.sections) <= set(names)


def section(label, at=None, played_by=None):
    return lambda layout: any(
        s.label == label and at in (None, s.start_s) and (not played_by or instruments(s) & played_by)
        for s in layout.sections
    )


def drop(at=None):
    return lambda layout: any(
        (before.label, s.label) == ("build", "chorus")
        and at in (None, s.start_s)
        and {r.energy for r in s.roles} == {"high"}
        for before, s in zip(layout.sections, layout.sections[1:], strict=False)
    )


def enters(name, at):
    return lambda layout: min(s.start_s for s in layout.sections if name in instruments(s)) == at


def leaves(name, at):
    return lambda layout: max(s.end_s for s in layout.sections if name in instruments(s)) == at


def bars(layout, seconds):
    return round(seconds / bar_seconds(layout.bpm, layout.time_signature), 2)


def both(*checks):
    return lambda layout: all(check(layout) for check in checks)


OUTRIGHT_REQUESTS = [
    ("upbeat pop, 90 seconds", lasts(90)),
    ("a 2:30 rock song", lasts(150)),
    ("calm ambient for a minute and a half", lasts(90)),
    ("a three-minute orchestral piece", lasts(180)),
    ("forty-five second jingle", lasts(45)),
    ("80s synthpop, 1 min 10 sec", lasts(70)),
    ("a 5s sting", lasts(5)),
    ("16 bars of funk", lambda layout: bars(layout, layout.duration_s) == 16),
    ("house at 124 BPM", has(bpm=124)),
    ("slow ballad, tempo: 66, in E-flat major", has(bpm=66, key="Eb major")),
    ("dark techno in F# minor", has(key="F# minor")),
    ("a lament in a minor", has(key="A minor")),
    ("something sad in a minor key", lambda layout: layout.key.endswith("minor")),
    ("folk tune in 3/4", has(time_signature="3/4")),
    ("a lullaby in waltz time, key of G", has(time_signature="3/4", key="G major")),
    ("a jig in 6/8 at 110bpm", has(time_signature="6/8", bpm=110)),
    ("pop with violins and a flute", both(features("strings"), features("woodwind"))),
    ("trumpet-led dance track", features("brass")),
    ("guitar rock", features(*GUITARS)),
    ("rock with no drums", lacks("drums")),
    ("pop without bass or guitar", lacks("bass", *GUITARS)),
    ("drumless dance music", lacks("drums")),
    ("no drums, piano and cello", both(lacks("drums"), features(*PIANOS), features("strings"))),
    ("don't use any brass, strings or sax", lacks("brass", "strings", "sax")),
    ("only piano", only(*PIANOS)),
    ("a solo piano nocturne", only(*PIANOS)),
    ("piano and strings only", both(only(*PIANOS, "strings"), features("strings"), features(*PIANOS))),
    ("hard rock with a guitar solo", section("solo", played_by=GUITARS)),
    (
        "rock, no drums in the verses",
        lambda x: "drums" not in instruments(*(s for s in x.sections if s.label == "verse")),
    ),
    ("techno at 120 bpm, drop at bar 17", drop(at=32)),
    ("trailer music with a big hit at 0:42", lambda layout: [hit.time_s for hit in layout.hits] == [42]),
    ("metal with a breakdown", section("breakdown")),
    ("pop song, no intro, with a bridge", both(lacks("intro"), section("bridge"))),
    ("rock with an 8-bar intro", lambda x: x.sections[0].label == "intro" and bars(x, x.sections[0].end_s) == 8),
    ("festival anthem with a huge drop", drop()),
    ("EDM, drop at 0:42", drop(42)),
    ("2 minutes of trance at 138 bpm. At 1:01, the drop hits", both(lasts(120), drop(61), has(bpm=138))),
    ("the chorus starts at 30 seconds", section("chorus", at=30)),
    ("jazzy pop, sax solo at 1:10, outro at 1:40", both(section("solo", 70, {"sax"}), section("outro", 100))),
    ("drums come in at 0:20", enters("drums", 20)),
    ("ambient, no bass until 0:33", enters("bass", 33)),
    ("rock where the drums drop out at 1:00", leaves("drums", 60)),
    ("strings enter after 15 seconds and fade out at 1:05", both(enters("strings", 15), leaves("strings", 65))),
]
