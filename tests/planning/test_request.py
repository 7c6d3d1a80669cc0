import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.planning.constraints import Request
from musiclayout.planning.request import read_request


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "80s synthpop",
        "hits of the 1990s and the 30s, with 808s",
        "a minor change of mood",
        "A major event, in a major way",
        "liquid drum and bass",
        "12-bar blues, open 24/7",
        "a song about a bridge",
        "a second look at 3:00 am",
        "tension that builds slowly",
        "orchestral, with 4-bar phrases",
        "no wave at 120, not just loud",
        "a song about no one",
    ],
)
def test_lookalikes_ask_for_nothing(prompt):
    assert read_request(prompt) == Request(prompt, caption=prompt)


def test_events_may_be_a_generator():
    assert [event.time_s for event in read_request("", events=iter(["drop at 0:30"])).events] == [30]


def test_a_bass_drum_is_no_bass():
    assert read_request("a booming bass drum").instruments == (("drums",),)


@pytest.mark.parametrize(
    ("length", "seconds"),
    [
        ("1m30s", 90),
        ("1m30", 90),
        ("1 minute 30", 90),
        ("one hundred and twenty seconds", 120),
        ("two and a half minutes", 150),
        ("half a minute", 30),
        ("1.5 min", 90),
        ("90s long", 90),
    ],
)
def test_lengths(length, seconds):
    assert (
        read_request(f"pop, {length}").duration_s
        == read_request("", duration_s=length.removesuffix(" long")).duration_s
        == seconds
    )


@pytest.mark.parametrize(
    ("prompt", "caption"),
    [
        ("Warm pop, no drums, with piano", "Warm pop, with piano"),
        ("Drumless ambient without bass or guitar", "ambient"),
        ("Rock with organ and no intro.", "Rock with organ."),
        ("Rock, no drums until the chorus, with organ", "Rock, with organ"),
    ],
)
def test_the_caption_has_no_bans(prompt, caption):
    assert read_request(prompt).caption == caption


@pytest.mark.parametrize(
    ("prompt", "inputs", "message"),
    [
        ("guitar solo, no guitar", {}, "asks for and bans acoustic_guitar or electric_guitar"),
        ("30 seconds, drop at 0:42", {}, "drop at 42 s, but the song ends at 30 s"),
        ("90 bpm and 120 bpm", {}, "more than one tempo: 90 and 120"),
        ("an 11 minute epic", {}, "660 s. Accepted: 1 to 600"),
        ("at 500 bpm", {}, "30 to 300"),
        ("verse at 0:10, chorus at 0:10", {}, "both the verse at 10 s and the chorus"),
        ("", {"duration_s": float("nan")}, "nan s"),
        ("", {"instruments": "violn"}, "Did you mean 'strings'"),
        ("", {"sections": "brige"}, "Did you mean 'bridge'"),
        ("", {"events": "magic at 0:10"}, "Cannot read the event"),
        ("", {"events": "drums come in halfway"}, "Cannot read the event"),
        ("drums come in after 8 bars", {}, "'after 8 bars' needs a tempo"),
        ("no drums, drums in the chorus", {}, "asks for and bans drums"),
        pytest.param("caf\udce9", {}, "Character 4 of the prompt is not valid Unicode", id="surrogate"),
        pytest.param("verse chorus " * 17, {}, "34 sections in its form", id="form"),
        pytest.param("la " * 20_000, {}, "limit is 50,000", id="long"),
    ],
)
def test_contradictions_are_named(prompt, inputs, message):
    with pytest.raises(MusicLayoutError, match=message):
        read_request(prompt, **inputs)


@pytest.mark.parametrize(
    ("prompt", "events"),
    [
        ("intro with piano, drums enter at 0:15", ["the entry of drums at 15 s"]),
        ("chorus at 0:30 and again at 1:30", ["the chorus at 30 s", "the chorus at 90 s"]),
        ("cut the drums at 1:00", ["the exit of drums at 60 s"]),
        ("a song with drums that ends at 1:30", []),
        ("drums don't come in until 0:30", ["the entry of drums at 30 s"]),
        ("the beat comes in after 8 bars, 120 bpm", ["the entry of drums at 16 s"]),
        ("no bass between 0:20 and 0:40", ["the exit of bass at 20 s", "the entry of bass at 40 s"]),
        ("drop with heavy bass at 0:30", ["the drop at 30 s"]),
        ("drops at 0:30, 1:00 and 1:30", [f"the drop at {seconds} s" for seconds in (30, 60, 90)]),
        *((f"drop {time}", ["the drop at 30 s"]) for time in ("0:30", "@0:30", "around 0:30", "in 30 seconds")),
        ("Intro 0:00\nVerse 0:15", ["the intro at 0 s", "the verse at 15 s"]),
        ("0:00 intro\n0:15 verse", ["the intro at 0 s", "the verse at 15 s"]),
        ("piano ballad around 90 seconds", []),
    ],
)
def test_events_find_their_subject(prompt, events):
    request = read_request(prompt)
    assert ([str(event) for event in request.events], request.unread) == (events, ())


@pytest.mark.parametrize(
    "clause",
    [
        "no drums in the last chorus",
        "no drums in the last 10 seconds",
        "no heavy drums",
        "no drumms",
        "drums come in halfway",
        "drums get louder at 0:30",
        "only piano until 0:30",
        "vocals come in at 0:20",
        "piano ballad with a key change at 1:00",
        "guitar solo after the second chorus",
        "drop at 30",
        "1,5 minutes",
        "90 segundos",
        "ohne Schlagzeug",
        "без барабанов",
        "一首安静的钢琴曲",
        "D dorian",
        "AABA form",
        "fade out",
    ],
)
def test_what_is_not_understood_is_quoted_and_not_guessed_at(clause):
    request = read_request(f"warm pop, {clause}, 100 bpm")
    assert request.unread == (clause,)
    assert not (request.events or request.cues or request.banned_instruments or request.duration_s)


@pytest.mark.parametrize("prompt", ["120 bmp", "bpm:120", "\uff11\uff12\uff10\uff42\uff50\uff4d", "120 BPM 16 bars"])
def test_tempi(prompt):
    assert read_request(prompt).bpm == 120


def test_a_list_of_features_is_no_form():
    request = read_request("big chorus, guitar solo, breakdown")
    assert (request.form, len(request.sections)) == ((), 3)
