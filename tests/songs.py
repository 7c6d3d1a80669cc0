"""Short layouts for the tests."""

from musiclayout.layout import Layout, Role, Section

QUIET = ("acoustic_piano:mid:sparse:low", "strings:mid:sparse:low")
GROOVE = ("acoustic_piano:mid:med:med", "bass:low:med:med", "drums:low:med:med")
FULL = ("acoustic_piano:mid:dense:high", "bass:low:dense:high", "synth_lead:mid:med:high", "drums:low:dense:high")


def section(name, start_s, end_s, label, roles, **fields):
    return Section(name, start_s, end_s, label, tuple(map(Role.parse, roles)), **fields)


def song(*sections, bpm=120, key="A minor", time_signature="4/4"):
    return Layout(sections, bpm, key, time_signature)


SONG = song(
    section("s0", 0, 4, "intro", QUIET),
    section("s1", 4, 12, "chorus", FULL, family="a"),
    section("s2", 12, 18, "verse", GROOVE),
    section("s3", 18, 26, "chorus", FULL, family="a", variation="same"),
    section("s4", 26, 30, "outro", QUIET),
)
SHORT = song(section("s0", 0, 4, "intro", QUIET), section("s1", 4, 10, "chorus", FULL))
