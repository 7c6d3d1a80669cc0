"""What the editor asks of the server: the vocabulary, and the reading and checking of a layout. No file is touched."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web
from server import PromptServer

from .. import layout as layouts
from ..errors import MusicLayoutError
from ..layout import Layout, Timebase, parse_time, to_json, to_text
from ..layout.hits import accents
from ..layout.palette import section_colours
from ..layout.region import bar_length_s, seconds_of, split_at
from ..layout.retiming import TIME_SIGNATURES, fit_to_length
from ..layout.steady_tempo import bent_bpms, steadied
from ..layout.structure import MAX_MARKER_NAME_LENGTH, MAX_MARKERS, OPTIONAL_VOCABULARIES
from ..layout.time import COMMON_TIME, MAX_DURATION_S
from ..planning import import_layout
from .audition import serve_audition

Answer = dict[str, Any]


def add_routes() -> None:
    routes = PromptServer.instance.routes
    routes.get("/musiclayout/vocabulary")(_vocabulary)
    routes.get("/musiclayout/audition")(serve_audition)
    answers = {"read": _read, "time": _time, "split": _split, "fit": _fit, "steady": _steady, "convert": _convert}
    for name, answer in answers.items():
        routes.post(f"/musiclayout/{name}")(_about_a_layout(answer))


async def _vocabulary(_: web.Request) -> web.Response:
    return web.json_response(
        {
            "label": layouts.LABELS,
            "instrument": layouts.INSTRUMENTS,
            "register": layouts.REGISTERS,
            "density": layouts.DENSITIES,
            "energy": layouts.ENERGIES,
            "optional": OPTIONAL_VOCABULARIES,
            "key": layouts.KEYS,
            "time_signature": TIME_SIGNATURES,
            "max_sections": layouts.MAX_SECTIONS,
            "max_markers": MAX_MARKERS,
            "max_marker_name": MAX_MARKER_NAME_LENGTH,
            "max_duration_s": MAX_DURATION_S,
        }
    )


def _about_a_layout(answer: Callable[[Layout, str], Answer]) -> Callable[[web.Request], Awaitable[web.Response]]:
    """The body is a layout's text, and `?value=` the one argument. A mistake in either is an answer like any other."""

    async def handler(request: web.Request) -> web.Response:
        try:
            text = (await request.read()).decode(errors="replace")
            return web.json_response(answer(import_layout(text), request.query.get("value", "")))
        except MusicLayoutError as error:
            place = {"section": getattr(error, "section_id", None), "position": getattr(error, "position", None)}
            return web.json_response({"error": {"message": str(error), **place}})

    return handler


def _read(layout: Layout, _: str) -> Answer:
    """The layout in its plainest form, with all that the editor draws but must not work out for itself."""
    bent = bent_bpms(layout)
    derived = {
        section.id: {"colour": colour, "bent_bpm": bent.get(section.id)}
        | {name: getattr(layout, f"{name}_of")(section) for name in OPTIONAL_VOCABULARIES}
        for section, colour in zip(layout.sections, section_colours(layout), strict=True)
    }
    bar_s = bar_length_s(layout)
    pulses = int((layout.time_signature or COMMON_TIME).partition("/")[0])
    grid = bar_s and {"bar_s": bar_s, "beat_s": bar_s / pulses}
    return {
        "layout": json.loads(to_json(layout)),
        "derived": list(derived.items()),
        "grid": grid,
        "timebase": layout.timebase and _timebase(layout.timebase),
        "played": [accent._asdict() for accent in accents(layout)],
    }


def _timebase(timebase: Timebase) -> Answer:
    midnight = Timebase(timebase.fps, "00:00:00;00" if timebase.is_drop_frame else "00:00:00:00")
    first_frame = midnight.frame_of(timebase.timecode_at(0))
    return {"fps": timebase.fps, "first_frame": first_frame, "is_drop_frame": timebase.is_drop_frame}


def _time(layout: Layout, time: str) -> Answer:
    return {"seconds": seconds_of(layout, time)}


def _split(layout: Layout, time: str) -> Answer:
    return _read(split_at(layout, parse_time(time)), "")


def _fit(layout: Layout, length: str) -> Answer:
    return _read(fit_to_length(layout, seconds_of(layout, length)), "")


def _steady(layout: Layout, _: str) -> Answer:
    steady = steadied(layout)
    remarks = []
    if steady.bpm != layout.bpm:
        remarks.append(f"To keep the tempo steady, it is now {steady.bpm:g} bpm.")
    if steady.sections != layout.sections:
        remarks.append("Boundaries that no cut, marker or hit holds were moved onto beats.")
    if bent := bent_bpms(steady):
        remarks.append(f"No tempo near this one fits {', '.join(bent)}. A hit can mark a cut in place of a boundary.")
    return _read(steady, "") | {"remark": " ".join(remarks)}


def _convert(layout: Layout, to: str) -> Answer:
    return {"text": to_text(layout) if to == "txt" else to_json(layout)}
