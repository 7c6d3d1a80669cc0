"""The prompt and the options that go with it."""

import logging
import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..errors import MusicLayoutError
from ..files import read_text
from ..generation.settings import check_duration
from ..layout import Layout
from ..layout.errors import shown
from ..planning import Footage, Request, assign_lyrics, read_request, read_video
from .layouts import read_any_layout
from .progress import terminal_progress

log = logging.getLogger(__name__)
_ONLY_FOR_PLANNING = ("duration", "instruments", "without", "sections", "events", "video", "markers")


def add_plan_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("prompt", help='such as "dark techno, 90 seconds, drop at 0:42"')
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")
    group = parser.add_argument_group("plan (these win over the prompt)")
    group.add_argument("--lyrics", type=Path, metavar="FILE", help="with [Verse] and [Chorus] tags, or in paragraphs")
    group.add_argument("--duration", metavar="S", help="seconds, m:ss, frames or timecode")
    group.add_argument("--bpm", metavar="N", help="quarter notes a minute")
    group.add_argument("--key", help='such as "F# minor"')
    group.add_argument("--time-signature", metavar="METRE", help="such as 3/4")
    group.add_argument("--instruments", default="", metavar="NAMES", help='wanted, such as "piano, cello"')
    group.add_argument("--without", default="", metavar="NAMES", help="banned instruments")
    group.add_argument("--sections", default="", metavar="NAMES", help='wanted, such as "guitar solo"')
    group.add_argument("--events", default="", metavar="EVENTS", help='such as "drop at 0:42, hit at 0:21.5"')
    group = parser.add_argument_group("picture")
    group.add_argument("--video", type=Path, metavar="CLIP", help="fit the length, tempo and sections to its cuts")
    group.add_argument("--markers", type=Path, metavar="FILE", help="CSV, EDL, Audacity's labels or OpenTimelineIO")
    group.add_argument("--fps", metavar="N", help="for frames and timecode (default: the video's)")
    group.add_argument("--start-timecode", metavar="TIMECODE", help="of the first frame (default: a whole hour)")


def chosen_request(arguments: Namespace) -> Request:
    _refuse_file_name(arguments.prompt)
    return read_request(
        arguments.prompt,
        lyrics=_read_lyrics(arguments.lyrics) if arguments.lyrics else "",
        duration_s=arguments.duration,
        bpm=arguments.bpm,
        key=arguments.key,
        time_signature=arguments.time_signature,
        instruments=arguments.instruments,
        banned_instruments=arguments.without,
        sections=arguments.sections,
        events=arguments.events,
        video=arguments.video and _footage(arguments.video),
        markers=arguments.markers,
        fps=arguments.fps,
        start_timecode=arguments.start_timecode,
    )


def given_layout(arguments: Namespace, request: Request) -> Layout:
    """The layout of --layout, with the tempo, key, metre and lyrics of the other options."""
    for name in _ONLY_FOR_PLANNING:
        if getattr(arguments, name):
            raise MusicLayoutError(f"--{name} shapes a plan, and --layout replaces the plan. Give one of them.")
    layout = read_any_layout(arguments.layout)
    check_duration(layout.duration_s)
    typed = read_request("", bpm=arguments.bpm, key=arguments.key, time_signature=arguments.time_signature)
    overrides = {name: value for name in ("bpm", "key", "time_signature") if (value := getattr(typed, name))}
    return assign_lyrics(replace(layout, **overrides), request)


@cache  # the rows of a batch may share a video
def _footage(path: Path) -> Footage:
    with terminal_progress() as progress:
        return read_video(path, progress=progress)


def _refuse_file_name(prompt: str) -> None:
    if re.search(r"\S\.(csv|tsv|xlsx?|ods|numbers)$", prompt, re.IGNORECASE):
        raise MusicLayoutError(
            f"{shown(prompt)} is a list, not a prompt. `musiclayout batch LIST.csv -o FOLDER` makes its songs."
        )
    if re.fullmatch(r"\S+\.(txt|json|midi?|wav|flac|mp[34]|ogg|mov)", prompt, re.IGNORECASE):
        raise MusicLayoutError(
            f"{shown(prompt)} is a file's name, not a prompt. Describe the music in words, and give the file with an "
            "option such as --layout or --lyrics. For a list of prompts, use `musiclayout batch`."
        )


def _read_lyrics(path: Path | str) -> str:
    if isinstance(path, str):  # a row of a batch can hold the lyrics themselves
        return path
    lyrics = read_text(path)
    if not lyrics.strip():
        log.warning("%s is empty, so it gives no lyrics.", path)
    return lyrics
