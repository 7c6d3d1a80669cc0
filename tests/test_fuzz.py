"""Whatever our parsers are given, they return a result or raise MusicLayoutError, and soon.

A run is short and always the same. `FUZZ=50 pytest tests/test_fuzz.py` tries 50 times as many, at random.
"""

import json
import os
import random
import re
import time
from contextlib import contextmanager, suppress
from functools import reduce
from pathlib import Path

import pytest
import safetensors.torch
import torch
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from musiclayout.audio.encoding import encode_audio
from musiclayout.audio.files import read_attachment
from musiclayout.audio.metadata import Metadata
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import check, compose, load_take, plan, render, save_take
from musiclayout.generation.settings import RenderSettings, parse_sweep
from musiclayout.generation.take_file import _checksum, take_bytes
from musiclayout.layout import LayoutError, parse_layout, to_json, to_text
from musiclayout.layout.edits import change_roles
from musiclayout.layout.form import rewrite_form
from musiclayout.layout.region import Region
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.reading import parse_midi
from musiclayout.planning import Planner, assign_lyrics, import_layout, read_request

from .layout.test_formats import PAPER
from .layout.test_formats import SONG as SAMPLE
from .midi.files import band, marker, metre, midi, tempo
from .midi.test_reading import SAME_AS_CLEAN
from .planning.test_composition_plan import CHUNKS, SECTIONS
from .planning.test_plan import LYRICS, Indifferent
from .songs import QUIET, SONG, section, song

FACTOR = int(os.environ.get("FUZZ", "1"))
PATIENCE_S = 10  # of processor time
PHRASES = (
    "no|without|only|just|and|or|with|the|then|except|don't|,|.|:|-|>|(|)|@|x2|drums|piano|guitar|beat|vocals|bass|"
    "intro|verse|chorus|drop|build|bridge|outro|solo|in the|at the|until the|after the|before the|from|to|at|between|"
    "come in|drop out|come back|starts with|ends with|second|last|two|quiet|loud|end|0:00|0:20|1:00|9:59|0|2|30|"
    "0 bars|8 bars|bar 9|seconds|minutes|half a minute|120 bpm|7/8|in F# minor|İ|\0|_"
)
CLAUSES = (
    "no drums until the chorus|bass comes in after the bridge|only piano in the intro|strings only in verse 2|"
    "guitar stops at the drop|intro, verse, chorus, outro|verse > drop > verse|8-bar intro|two drops|one chorus|"
    "drop at 0:20|0:10-0:30 verse|sax solo|no intro|no verse|no chorus|drums drop out at 0:25|starts with the chorus|"
    "ends with piano only|only piano|no bass|quiet build|40 seconds|3 seconds|16 bars|90 bpm|3/4"
)
EVENTS = "drop at 0:20|verse at 0:10|outro at 0:30|sax solo at 0:02|bass in at 0:25|no drums until the second chorus"
LAYOUTS = (json.dumps(SECTIONS), json.dumps(CHUNKS), SAMPLE, PAPER, to_text(parse_layout(SAMPLE)))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def fuzz(n_examples, *strategies):
    options = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    configured = settings(max_examples=n_examples * FACTOR, derandomize=FACTOR == 1, **options)
    return lambda test: configured(given(*strategies)(test))


@contextmanager
def result_or_message():
    started = time.process_time()
    with suppress(MusicLayoutError):
        yield
    assert time.process_time() - started < PATIENCE_S


def joined(alternatives, separator, most):
    return st.lists(st.sampled_from(alternatives.split("|")), max_size=most).map(separator.join)


def damaged_text(original):
    """With a few stretches replaced."""
    replacements = st.text(max_size=4) | st.sampled_from(sorted(set(re.split(r"\b", original))))
    edit = st.tuples(st.integers(0, len(original)), st.integers(0, 12), replacements)
    return st.lists(edit, min_size=1, max_size=3).map(
        lambda edits: reduce(lambda data, e: data[: e[0]] + e[2] + data[e[0] + e[1] :], edits, original)
    )


@fuzz(150, joined(PHRASES, " ", 14) | st.text(max_size=30), joined(PHRASES, " ", 4))
def test_prompts(prompt, entry):
    for inputs in ({}, {"events": entry}, {"sections": entry}, {"instruments": entry}, {"duration_s": entry}):
        with result_or_message():
            read_request(prompt, **inputs)


@fuzz(60, joined(CLAUSES, ". ", 5) | joined(PHRASES, " ", 14), st.sampled_from(["", LYRICS]), st.integers(0, 99))
def test_any_prose_is_planned(prompt, lyrics, seed):
    plan(Indifferent(), prompt, lyrics=lyrics, seed=seed)


@fuzz(40, joined(EVENTS, ",", 3), st.sampled_from([None, 3, 40]), st.sampled_from(["", LYRICS]), st.integers(0, 99))
def test_inputs_that_are_accepted_can_be_planned(events, duration_s, lyrics, seed):
    try:
        planner = Planner(read_request("", lyrics=lyrics, events=events, duration_s=duration_s))
    except MusicLayoutError:
        reject()
    assert duration_s in (None, planner.plan(Indifferent(), seed).duration_s)


def with_one_value_replaced(original):
    pieces = re.split(r'(\w+|"[^"]*")', original)
    junk = st.sampled_from(["", "null", "[]", "{}", "true", "-1", "1e999", '"\\ud800"', "<", "=", "[[1]]", "0"])
    edit = st.tuples(st.integers(0, len(pieces) - 1), junk | st.text(max_size=3))
    return edit.map(lambda e: "".join([*pieces[: e[0]], e[1], *pieces[e[0] + 1 :]]))


@fuzz(400, st.one_of(*map(damaged_text, LAYOUTS), *map(with_one_value_replaced, LAYOUTS), JSON_VALUES.map(json.dumps)))
def test_layouts(text):
    with result_or_message():
        layout = import_layout(text)
        assert parse_layout(to_json(layout).encode().decode()) == layout and to_text(layout)


@fuzz(
    100,
    damaged_text(LYRICS) | joined("[|]|Verse|Chorus|x2|:|\n|\n\n|la|【|】|*|(|)|00:09|0:30|-|Am|8 bars|End", "", 14),
)
def test_any_lyrics_are_planned(text):
    plan(Indifferent(), "", lyrics=text)
    with result_or_message():
        assign_lyrics(SONG, read_request("", lyrics=text))


@fuzz(100, joined("verse|s1|a|drums|:low|:med|,|;| |8|0|1e9|nan|-1|bar 3|0:07|s|.|٣", "", 8), st.integers(0, 4))
def test_the_texts_of_the_edit_nodes(text, field):
    with result_or_message():
        [
            lambda: rewrite_form(SONG, "8", text),
            lambda: rewrite_form(SONG, text, "verse"),
            lambda: change_roles(SONG, "remove", text, Region("", "", "")),
            lambda: change_roles(SONG, "add", "sax:mid:med:med", Region(text, text, "")),
            lambda: [RenderSettings(scales) for scales in parse_sweep(text)],
        ][field]()


def damaged_midi(n_files):
    rng = random.Random(0 if FACTOR == 1 else None)
    conductor = [tempo(0, 100), metre(0, 3, 4), marker(0, "Intro"), marker(24, "Verse"), tempo(24, 80)]
    originals = [*SAME_AS_CLEAN.values(), *6 * [midi(conductor, band("iA", 3))]]
    for _ in range(n_files):
        data = bytearray(rng.choice(originals))
        for _ in range(rng.choice((1, 1, 2, 6))):
            at = rng.randrange(min(len(data), rng.choice((80, len(data)))))
            data[at : at + rng.choice((1, 1, 1, 1, 0, 3))] = [rng.choice((0, 0x7F, 0x80, 0xFF, rng.randrange(256)))]
        yield bytes(data)


@pytest.mark.filterwarnings("error")
def test_midi():
    n_read = 0
    for index, data in enumerate(damaged_midi(400 * FACTOR)):
        with result_or_message():
            try:
                layout = extract_layout(parse_midi(data), plain=index % 4 == 0)
            except LayoutError as error:
                raise AssertionError(f"{data!r} gives an invalid layout") from error
            assert parse_layout(to_json(layout)) == layout
            n_read += 1
    assert 100 < n_read / FACTOR < 350


@pytest.fixture(scope="module")
def saved(mini, tmp_path_factory):
    take = render(mini, *compose(mini, "pop", song(section("s0", 0, 1, "intro", QUIET))))
    path = tmp_path_factory.mktemp("fuzz") / "take.wav"
    save_take(take, path)
    return take, path, read_attachment(path)


@fuzz(60, st.sampled_from([".wav", ".flac"]), st.integers(-3000, 200), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_takes_bytes(saved, suffix, place, junk, is_cut):
    take, path, _ = saved
    data = take_bytes(take, suffix)
    place %= len(data)
    Path(path).write_bytes(data[:place] if is_cut else data[:place] + junk + data[place + len(junk) :])
    with result_or_message():
        loaded = load_take(path)
        assert loaded.layout == take.layout and loaded.latents.equal(take.latents)


@fuzz(60, st.data(), JSON_VALUES)
def test_a_takes_record_with_a_right_checksum(saved, data, value):
    take, path, packed = saved
    tensors = safetensors.torch.load(packed[:-4])
    whole = {"record": json.loads(tensors["record"].numpy().tobytes())}
    holder = data.draw(st.sampled_from([whole, whole["record"], whole["record"]["compose"], whole["record"]["render"]]))
    holder[data.draw(st.sampled_from(sorted(holder)))] = value
    tensors["record"] = torch.tensor(list(json.dumps(whole["record"]).encode()), dtype=torch.uint8)
    packed = safetensors.torch.save(tensors)
    path.write_bytes(encode_audio(take.waveform.numpy(), 48_000, ".wav", Metadata(), packed + _checksum(packed)))
    with result_or_message():
        loaded = load_take(path)
        assert check(loaded).as_text(loaded.title) and take_bytes(loaded, ".wav")
