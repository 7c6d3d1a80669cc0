import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.planning import read_request, understood
from musiclayout.planning.constraints import Firmness


def asked(prompt, firmness=Firmness.REQUEST, **inputs):
    return {str(wish.constraint) for wish in read_request(prompt, **inputs).wishes if wish.firmness <= firmness}


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "80s synthpop",
        "hits of the 1990s and the 30s",
        "a minor change of mood",
        "A major event, in a major way",
        "liquid drum and bass",
        "12-bar blues, open 24/7",
        "a song about a bridge",
        "a second look at 3:00 am",
        "tension that builds slowly",
        "orchestral, with 4-bar phrases",
        "no wave, not just loud",
        "a song about no one",
        "The mood transitions into doubt, and the tune drops into a lull.",
        "roots reggae, one drop",
        "sludge in drop C",
        "pop with a hummed hook",
        "future bass",
        "Title: The Last Bridge",
        "I am a dreamer",
        "the drums are surplus",
    ],
)
def test_lookalikes_ask_for_nothing(prompt):
    request = read_request(prompt)
    assert (request.caption, request.wishes, request.unread) == (prompt, (), ())


@pytest.mark.parametrize(
    ("prompt", "preferred"),
    [
        ("a booming bass drum", {"drums"}),
        ("it isn't ska without horns", {"brass"}),
        ("cool jazz with sax out front", {"sax"}),
        ("The song churns and collapses around a lone trumpet", {"brass"}),
        ("drill 142 dark", {"142 bpm"}),
        ("I can't get enough of the harp", {"orchestral"}),
        ("808s", {"bass"}),
        ("bossa on a nylon-string guitar", {"acoustic guitar"}),
        ("big band featuring a solo clarinet", {"woodwind"}),
        ("Arena rock. It falls quiet for a moment, leaving just the organ.", {"organ"}),
        ("metal with a breakdown", {"breakdown"}),
        ("a triumphant fanfare", {"a major key"}),
        ("not sad", {"a major key"}),
        *((prompt, {"drums"}) for prompt in ("don't forget the drums", "the drums never stop", "not without drums")),
    ],
)
def test_a_mention_is_only_a_preference(prompt, preferred):
    assert (asked(prompt), asked(prompt, Firmness.MENTION)) == (set(), preferred)


@pytest.mark.parametrize(
    "ban",
    [
        *(
            "no drums",
            "Exclude: drums",
            "Negative prompt: drums",
            "Avoid:\n- drums",
            "-drums",
            "drums: none",
            "Drums: 0",
        ),
        *("keep the drums out of this", "leave the drums out", "hold off on drums", "ditch the drums", "drums off"),
        *("drums not needed", "drums are a no-go", "I'd rather not have any drums", "free of drums", "drum-free"),
        *("beatless", "ohne Schlagzeug", "anything but drums", "no\ndrums", "devoid of percussion"),
        *("drums should be left out", "take away the drums", "drums are unnecessary", "Drums? No thanks"),
        *("refrain from using drums", "[exclude: drums]", "#nodrums", "stripped of drums", "Leave out = drums"),
        *(
            "skip the cheesy drums",
            "he hated the drums",
            "drums are overdone so let's do without",
            "nothing percussive",
        ),
        *("--no drums", "\n**Things to avoid**\n- Drums", "sax is a no, and same for drums"),
        *("my dog fears drums and horns so don't use either", "none of the drums"),
        *("I am not wanting the drums", "drums would be distracting, so skip those"),
        *("drums must not be used", "not a single drum"),
    ],
)
def test_bans(ban):
    request = read_request(f"warm folk, {ban}")
    assert "drums" in request.banned_instruments and not request.unread
    assert "drum" not in request.caption.lower() and request.caption.startswith("warm folk")


@pytest.mark.parametrize(
    "clause",
    [
        "no heavy drums",
        "spare me the drums",
        "drums would ruin it",
        "go easy on the drums",
        "no drum fills",
        "drums optional",
        "give the drummer the night off",
    ],
)
def test_a_negation_that_is_not_understood_never_becomes_its_opposite(clause):
    request = read_request(f"warm folk, {clause}")
    assert (request.wishes, request.unread, request.caption) == ((), (clause,), "warm folk")


@pytest.mark.parametrize(
    ("prompt", "wishes"),
    [
        ("no drums, piano and cello", {"no drums", "piano", "strings"}),
        ("no drums, bass, or organ", {"no drums", "no bass", "no organ"}),
        ("avoid drums, bass, organ", {"no drums", "no bass", "no organ"}),
        ("chillhop with no singing and a harp", {"no voices", "orchestral"}),
        ("Exclude: drums, organ | Instruments: flute", {"no drums", "no organ", "woodwind"}),
        ("a 12-string guitar, no strings", {"acoustic guitar", "no strings"}),
        ("cello, no violins", {"strings"}),
        ("There must be no surprises, builds or drops.", {"no build", "no drop"}),
    ],
)
def test_how_far_a_negation_reaches(prompt, wishes):
    assert asked(prompt, Firmness.MENTION) == wishes


@pytest.mark.parametrize(
    ("prompt", "wishes"),
    [
        ("intro with piano, drums enter at 0:15", {"piano in the intro", "drums in at 0:15"}),
        ("chorus at 0:30 and again at 1:30", {"chorus at 0:30", "chorus at 1:30"}),
        ("cut the drums at 1:00", {"drums out at 1:00"}),
        ("a song with drums that ends at 1:30", {"90 s"}),
        ("drums don't come in until 0:30", {"drums in at 0:30"}),
        ("the beat comes in after 8 bars, 120 bpm", {"120 bpm", "drums in at 0:16"}),
        ("no bass between 0:20 and 0:40", {"no bass from 0:20 to 0:40"}),
        ("drop with heavy bass at 0:30", {"drop at 0:30", "bass at 0:30"}),
        ("drops at 0:30, 1:00 and 1:30.5", {"drop at 0:30", "drop at 1:00", "drop at 1:30.5"}),
        *((f"drop {time}", {"drop at 0:30"}) for time in ("0:30", "@0:30", "around 0:30", "in 30 seconds")),
        ("Intro 0:00\nVerse 0:15", {"intro at 0:00", "verse at 0:15"}),
        ("0:00 intro\n0:15 verse", {"intro at 0:00", "verse at 0:15"}),
        ("piano ballad around 90 seconds", {"90 s"}),
        ("drums come in halfway, 2 minutes", {"120 s", "drums in at 1:00"}),
        ("only piano until 0:30", {"only piano until 0:30"}),
        ("piano for the first 20 seconds, then drums", {"piano from 0:00 to 0:20", "drums in at 0:20"}),
        ("70 seconds, peak near the 50-second mark", {"70 s", "drop at 0:50"}),
        ("trance with a drop lasting 32 seconds", {"drop of 32 s"}),
        ("3 minutes, sax solo - 8 bars after the first chorus", {"180 s", "chorus > sax solo of 8 bars"}),
        ("remove the drums from the verses", {"no drums in the verse"}),
        ("The intro is just piano and lasts about 9 seconds", {"only piano in the intro", "intro of 9 s"}),
        ("0:00 organ, 0:20 strings enter, 0:50 end", {"organ in at 0:00", "strings in at 0:20", "50 s"}),
        ("I'm after a forty second cue", {"40 s"}),
        ("for a 45 minute class I need a 5 minute track", {"300 s"}),
        ("Drums: no\nBrass: yes", {"no drums"}),
        ("to practise bass over, so no bass", {"no bass"}),
        ("| bpm | 74 |\n| Intro | 0:00 |\n| Verse | 0:12 |", {"74 bpm", "intro at 0:00", "verse at 0:12"}),
        ("1. Intro (2 bars)\n2. Verse (8 bars)\n3. Outro", {"intro of 2 bars > verse of 8 bars > outro"}),
        ("piano in the bridge, take the bass out for that part", {"piano in the bridge", "no bass in the bridge"}),
        ("the organ should be gone from 0:20", {"organ out at 0:20"}),
        ("the big hit lands at 0:38", {"hit at 0:38"}),
        ("a harp and flute duet", {"only orchestral and woodwind"}),
        ("for string quartet", {"only strings"}),
        ("I'm after 6 minutes of calm", {"360 s"}),
        ("the drop has to land at 0:12", {"drop at 0:12"}),
        ("the big hit needs to be at 50 seconds", {"hit at 0:50"}),
        ("piano in the intro with no drums yet", {"piano in the intro", "no drums in the intro"}),
        ("Harp and flute. Keep the intro to harp alone", {"only orchestral in the intro"}),
        ("a solo cello lament, unaccompanied", {"only strings"}),
        ("she can't stand drums", {"no drums"}),
        ("a 30 second loop", {"30 s"}),
        ("20 seconds. Use the last 2 seconds for a sting", {"20 s", "sting at 0:18"}),
        ("soft under the narration from 0:05 to 0:12", {"quiet from 0:05 to 0:12"}),
        ("the sax solo should come near the end", {"sax solo near the end"}),
        ("structure: AABA", {"verse > verse > bridge > verse"}),
        ("2-bar intro then a 16-bar loop then a 1-bar outro", {"intro of 2 bars > loop of 16 bars > outro of 1 bar"}),
        (
            "The verses are pared down to piano, while the chorus has drums",
            {"only piano in the verse", "drums in the chorus"},
        ),
        ("House. Intro: hiss, solo organ. Then it takes off.", {"only organ in the intro"}),
        (
            "- Verse (0:00\u20130:20): bass enters\n- Bridge (0:20\u20130:30): bass drops out",
            {"30 s", "verse of 20 s at 0:00", "bridge of 10 s at 0:20", "bass at 0:00", "no bass at 0:20"},
        ),
        *((prompt, {"only voices"}) for prompt in ("a cappella", "acapella, vocals only")),
        ("just a girl with a ukulele, not too fast", {"only acoustic guitar", "60 to 120 bpm"}),
        ("drill, C#m, 142 bpm", {"C# minor", "142 bpm"}),
        ("deep house, 120-122 BPM, Em, warm", {"E minor", "120 to 122 bpm"}),
        ("**Key:** Eb | **Tempo:** 88 | **Length:** 1:10", {"Eb major", "88 bpm", "70 s"}),
        *((f"pop, {bpm}", {"120 bpm"}) for bpm in ("120 bmp", "bpm:120", "\uff11\uff12\uff10\uff42\uff50\uff4d")),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_plainly_asked_for(prompt, wishes):
    assert (asked(prompt), read_request(prompt).unread) == (wishes, ())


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
        read_request(f"{length} rock").duration_s
        == read_request("", duration_s=length.removesuffix(" long")).duration_s
        == seconds
    )


@pytest.mark.parametrize(
    ("prompt", "banned", "caption"),
    [
        ("Warm pop, no drums, with piano", "", "Warm pop, with piano"),
        ("Drumless ambient without bass or guitar", "", "ambient"),
        ("Rock with organ and no intro.", "", "Rock with organ."),
        ("Rock, no drums until the chorus, with organ", "", "Rock, with organ"),
        ("Rock with heavy drums and organ", "drums", "Rock with organ"),
        ("upbeat piano pop, strings", "piano", "upbeat pop, strings"),
        ("Rock. No drums. Loud.", "", "Rock. Loud."),
    ],
)
def test_the_caption_names_nothing_that_is_banned(prompt, banned, caption):
    assert read_request(prompt, banned_instruments=banned).caption == caption


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"sections": "guitar solo", "banned_instruments": "guitar"}, "'guitar solo'.* 'no guitar'"),
        ({"instruments": "drums", "banned_instruments": "drums"}, "'drums'.* 'no drums'"),
        ({"events": "verse at 0:10, chorus at 0:10"}, "'chorus at 0:10'.* 'verse at 0:10'"),
        ({"duration_s": 660}, "'660 s'.* 1 to 600"),
        ({"duration_s": float("nan")}, "nan s"),
        ({"bpm": 500}, "30 to 300"),
        ({"time_signature": "5"}, "time signature '5'"),
        ({"instruments": "violn"}, "Did you mean 'strings'"),
        ({"instruments": "harp, organ, sax, bass, drums, brass, flute, choir, bells"}, "limit of 8 instruments"),
        ({"sections": "brige"}, "Did you mean 'bridge'"),
        ({"events": "magic at 0:10"}, "Cannot read the event"),
        ({"events": "drums come in after 8 bars"}, "needs a tempo"),
        ({"prompt": "caf\udce9"}, "Character 4 of the prompt is not valid Unicode"),
        ({"prompt": "la " * 20_000}, "limit is 50,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_inputs_that_conflict_are_refused(inputs, message):
    with pytest.raises(MusicLayoutError, match=message):
        read_request(**{"prompt": ""} | inputs)


def test_the_values_that_ace_steps_users_have():
    assert [read_request("", time_signature=beats).time_signature for beats in ("2", 3, "4", "6")] == [
        "2/4",
        "3/4",
        "4/4",
        "6/8",
    ]
    assert asked("40 seconds", duration_s=-1, bpm=-1.0, key="F#m", time_signature="N/A") == {"40 s", "F# minor"}


def test_events_may_be_a_generator():
    assert asked("", events=iter(["drop at 0:30"])) == {"drop at 0:30"}


@pytest.mark.parametrize(
    "clause",
    [
        "no drums in the last 10 seconds",
        "no drumms",
        "drums come in halfway",
        "drums get louder at 0:30",
        "vocals come in at 0:20",
        "a key change at 1:00",
        "drop at 30",
        "hit at 00:00:21:12",
        "1135 frames",
        "chords Dm G C",
        "1,5 minutes",
        "90 segundos",
        "без барабанов",
        "一首安静的钢琴曲",
        "D dorian",
        "fade out",
    ],
)
def test_what_is_not_understood_is_quoted_whole_and_not_guessed_at(clause):
    prompt = f"warm pop, {clause}, 100 bpm"
    assert (read_request(prompt).unread, asked(prompt)) == ((clause,), {"100 bpm"})


def test_a_list_of_features_is_no_form():
    assert asked("big chorus, guitar solo, breakdown", Firmness.MENTION) == {
        "loud in the chorus",
        "chorus",
        "guitar solo",
        "breakdown",
    }


def test_mentions_past_the_limit_are_named():
    request = read_request("harp, organ, sax, bass, drums, brass, flute, choir and bells")
    assert len(request.wishes) == 8 and "'mallet bell'" in request.notes[0]


def test_what_was_understood_is_said():
    request = read_request("drop at 0:42, no drums, strings, 90 seconds in F#m")
    assert understood(request) == "Understood: 90 s, F# minor, no drums, drop at 0:42\nPreferred: strings"
