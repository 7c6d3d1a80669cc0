"""What ACE-Step is told by default: the user's words as written, and no more of ours than it saw in training."""

from dataclasses import replace
from importlib import import_module

import pytest

from musiclayout.generation import ComposeSettings, Conditions, Steering, compose, plan, redo, render
from musiclayout.generation.steering import song_text
from musiclayout.models.acestep import prompts
from musiclayout.models.acestep.constrained_decoding import ConstrainedDecoder
from musiclayout.models.acestep.wording import PROSE
from musiclayout.models.wording import KEYWORDS
from musiclayout.planning import read_request

from ..songs import FULL, GROOVE, SHORT, section, song

CAPTION = "A bright city pop song with a warm female vocal."
TYPED = """[Intro: Tape Hiss & Rhodes]

[Verse  1]
[ko] 창문을 열어 봐
[en] the  night is young (so young)
(whispered)

[Chorus - Duet]
Hold on, hold on
[Strings swell]

[Instrumental Break - Sax]

[Final Chorus]
Hold on, hold on

[Outro]
[Song fades out]"""


def planned(mini, lyrics):
    request = read_request(CAPTION, lyrics=lyrics, duration_s=90)
    return Conditions.of(request), plan(mini, request)


def lyrics_of(conditions, layout):
    return song_text(conditions, layout, Steering(), PROSE).lyrics


@pytest.fixture
def given(monkeypatch):
    """The text of each prompt that the LM's codes and the DiT are given."""
    texts = {"before_codes": [], "dit_lyrics": [], "dit_caption": []}
    for name, seen in texts.items():
        original = getattr(prompts, name)
        monkeypatch.setattr(prompts, name, lambda *each, f=original, seen=seen: seen.append(each[0]) or f(*each))
    return texts


@pytest.mark.parametrize("typed", [TYPED, "[verse]\nNo intro is typed\n\n[chorus]\nAnd no outro", "[Instrumental]"])
@pytest.mark.parametrize("tags", [True, False])
def test_tagged_lyrics_and_the_caption_are_as_written(mini, typed, tags):
    text = song_text(*planned(mini, typed), Steering(tags=tags), PROSE)
    assert (text.caption, text.lyrics) == (CAPTION, typed)


def test_an_edit_rewrites_only_its_own_section(mini):
    conditions, layout = planned(mini, TYPED)
    edited = [replace(each, lyrics=each.lyrics.replace("young (so young)", "old")) for each in layout.sections]
    assert lyrics_of(conditions, song(*edited)) == TYPED.replace(
        "[Verse  1]\n[ko] 창문을 열어 봐\n[en] the  night is young (so young)\n(whispered)",
        "[Verse - whispered]\n[ko] 창문을 열어 봐\nthe night is old",
    )
    without_break = song(*(each for each in layout.sections if each.label != "transition"))
    assert lyrics_of(conditions, without_break) == TYPED.replace("[Instrumental Break - Sax]\n\n", "")


@pytest.mark.parametrize(
    "pasted",
    [
        "[Chorus]\n[Am]Hold [F]on\nHold on",
        "[Chorus]\nAm F C\nHold on\nHold on",
        "[Chorus]\nHold on (x2)",
        "Chorus:\nHold on\nHold on",
        "12 Contributors\n[Chorus]\nHold on\nHold on\nEmbed",
        "[Chorus]\n[00:20.00]Hold on\n[00:24.00]Hold on",
    ],
)
def test_what_is_not_to_be_sung_never_reaches_the_model(mini, pasted):
    lyrics = lyrics_of(*planned(mini, pasted))
    assert [block for block in lyrics.split("\n\n") if "\n" in block] == ["[Chorus]\nHold on\nHold on"]


def test_a_chorus_that_is_only_named_is_written_out(mini):
    assert lyrics_of(*planned(mini, "[Chorus]\nHold on\n\n[Verse]\nLet go\n\n[Chorus]")).count("[Chorus]\nHold on") == 2


def test_our_tags_have_one_short_descriptor_and_wordless_sections_have_instrumental_labels():
    layout = song(
        section("a", 0, 4, "verse", GROOVE, lyrics="Let go", prompt="as if from the far end of a hall"),
        section("b", 4, 8, "chorus", FULL, lyrics="Hold on", prompt="anthemic, stacked harmonies"),
        section("c", 8, 12, "chorus", FULL),
        section("d", 12, 16, "verse", ("drums:low:med:high", "acoustic_piano:mid:med:low"), prompt="x]\n[Chorus"),
        section("e", 16, 20, "solo", ("sax:mid:med:high", "bass:low:med:high")),
    )
    assert lyrics_of(Conditions.of("pop"), layout).split("\n\n") == [
        "[Verse]\nLet go",
        "[Chorus - anthemic]\nHold on",
        "[Main Theme - synth lead]",
        "[Instrumental - piano]",
        "[Saxophone Solo]",
    ]
    assert song_text(Conditions.of("pop"), SHORT, Steering(tags=False), PROSE).caption == "pop"


def test_a_model_that_was_trained_on_lists_of_instruments_gets_those():
    assert song_text(Conditions.of("pop"), SHORT, Steering(), KEYWORDS).lyrics == (
        "[Intro - piano, strings]\n\n[Chorus - piano, bass, synth lead, drums]"
    )
    assert KEYWORDS.section_caption("pop.", SHORT.sections[0]) == "pop, soft sparse piano, soft sparse strings"


def test_the_lm_gets_a_sentence_for_each_section_and_the_dit_only_the_users_words(ace_step, given):
    typed = "[Intro - rubato]\n\n[Chorus]\n[en] Hold on"
    roles = ("strings:mid:med:low", "drums:low:med:high", "bass:low:med:high", "bass:mid:med:low")
    layout = song(replace(SHORT.sections[0], prompt="rubato"), section("b", 4, 6, "chorus", roles))
    render(ace_step, *compose(ace_step, read_request(CAPTION, lyrics=typed), layout))
    assert [text.caption for text in given["before_codes"]] == [
        f"{CAPTION} This intro features soft sparse piano and strings; rubato.",
        f"{CAPTION} This chorus features powerful drums and bass, with soft strings.",
    ]
    assert given["dit_caption"] == [CAPTION]
    assert {text.lyrics for text in (*given["before_codes"], *given["dit_lyrics"])} == {typed}


def test_the_lm_names_the_language_of_a_song_in_the_prompt_that_its_codes_follow(ace_step, given, monkeypatch):
    asked, logits_of = [], ConstrainedDecoder._logits
    monkeypatch.setattr(ConstrainedDecoder, "_logits", lambda *each: asked.append(each[1]) or logits_of(*each))
    layout, plain = song(section("a", 0, 2, "verse", GROOVE, lyrics="Halt dich fest")), Steering(captions=False)
    (codes,) = compose(ace_step, "pop", layout, settings=ComposeSettings(steering=plain))
    render(ace_step, codes)
    assert codes.conditions.language in set(prompts.LANGUAGES) - {"unknown"}
    assert {text.language for text in (*given["before_codes"], *given["dit_lyrics"])} == {codes.conditions.language}
    prompt = ace_step.lm_prompt(given["before_codes"][0], layout)
    assert asked and all(prompt[: len(ids)] == ids for ids in asked)

    asked.clear()
    assert compose(ace_step, "pop", layout, settings=ComposeSettings(language="de"))[0].conditions.language == "de"
    assert compose(ace_step, "pop", song(replace(layout.sections[0], lyrics="")))[0].conditions.language == "unknown"
    assert not asked


def test_sampling_is_the_models_own_and_no_codes_are_copied(ace_step, mini, monkeypatch):
    module, used = import_module("musiclayout.generation.compose"), []
    sample = module.sample_top_p
    monkeypatch.setattr(module, "sample_top_p", lambda *each: used.append(each[2:]) or sample(*each))
    layout = song(*(section(name, n, n + 1, "chorus", FULL, family="a") for n, name in enumerate("abc")))
    compose(ace_step, "pop", layout)
    assert used == [(0.85, 0.9)] * 15
    compose(mini, "pop", layout)
    assert used[-1] == (0.9, 0.95)
    compose(ace_step, "pop", layout, settings=ComposeSettings(temperature=0.5))
    assert used[-1] == (0.5, 0.9)


def test_a_rearrangement_tells_the_dit_of_the_new_roles_which_typed_lyrics_do_not_show(ace_step, given):
    layout = song(section("a", 0, 2, "verse", GROOVE))
    take = render(ace_step, *compose(ace_step, read_request(CAPTION, lyrics="[Verse]\nHold on"), layout))
    redo(ace_step, take, song(section("a", 0, 2, "verse", ("sax:mid:med:low",))))
    assert given["dit_caption"] == [CAPTION, f"{CAPTION} This verse features soft saxophone."]
