"""The name by which a layout knows its clip, and the routes that show that clip to the page.

A name is one that `input_file` takes, with "#t=START,END" in seconds if the clip is trimmed. It may be a stranger's.
"""

import asyncio
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import folder_paths
import torch
from aiohttp import web
from comfy_api.latest import Input, InputImpl
from server import PromptServer

from ..errors import MusicLayoutError
from ..files import make_folder, write_bytes
from ..layout.time import MAX_DURATION_S, MAX_GENERATION_S
from ..planning.picture.film import FILM_WIDTH, film_bytes, film_shape, still_bytes
from ..planning.picture.footage import small_frames
from ..planning.picture.frames import VideoSource, open_video
from .paths import input_file

KEPT_FOLDER = "musiclayout_clips"
_TRIM = re.compile(r"#t=([0-9]{1,6}(?:\.[0-9]{1,6})?),([0-9]{1,6}(?:\.[0-9]{1,6})?)$")
_FILM_NAME = re.compile(r"musiclayout_[0-9a-f]{20}\.webm")
_STILL_HEIGHT = 80

_filming = ThreadPoolExecutor(1, "musiclayout-film")  # one, so that an editor and a preview share a film


def clip_name(video: Input.Video) -> str:
    """A clip that is no file of the input or output folder is kept there as a film, which outlasts a restart."""
    if not isinstance(video, InputImpl.VideoFromFile):
        components = video.get_components()
        return images_clip_name(components.images, float(components.frame_rate))
    source, (start_s, length_s) = video.get_stream_source(), video.get_active_trim_window()
    if isinstance(source, str):
        path = Path(source).resolve()
        trim = f"#t={start_s:.3f},{start_s + (length_s or MAX_DURATION_S):.3f}" if start_s or length_s else ""
        folders = {folder_paths.get_input_directory(): "", folder_paths.get_output_directory(): " [output]"}
        for folder, mark in folders.items():
            if path.is_relative_to(Path(folder).resolve()):
                return path.relative_to(Path(folder).resolve()).as_posix() + mark + trim
    return _keep(_film_of(source, start_s, length_s))


def images_clip_name(images: torch.Tensor, fps: float) -> str:
    return _keep(film_bytes(small_frames(images, fps, FILM_WIDTH), fps))


def _film_of(source: VideoSource, start_s: float, length_s: float) -> bytes:
    with open_video(source, start_s, min(length_s or MAX_GENERATION_S, MAX_GENERATION_S)) as video:
        return film_bytes(video.frames(FILM_WIDTH), video.fps)


def _keep(film: bytes) -> str:
    name = f"{KEPT_FOLDER}/{_digest(film)}.webm"
    _write(Path(folder_paths.get_input_directory(), name), film)
    return name


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _write(path: Path, film: bytes) -> None:
    make_folder(path.parent)
    write_bytes(path, film)


def _film_record(name: str) -> dict[str, Any]:
    """The clip's film in ComfyUI's temporary folder, made first if it is not there."""
    file, *trim = _TRIM.split(name)[:3]
    start_s, end_s = map(float, trim) if trim else (0.0, 0.0)
    try:
        path = input_file(file)
    except MusicLayoutError:
        raise MusicLayoutError(f"The clip “{file}” is not in this ComfyUI. The layout works without it.") from None
    status = path.stat()
    digest = _digest(repr((path, status.st_mtime_ns, status.st_size, trim)).encode())
    film = Path(folder_paths.get_temp_directory(), f"musiclayout_{digest}.webm")
    if not film.exists():
        with path.open("rb") as source:  # so that no message names the server's folders
            _write(film, _film_of(source, start_s, max(0, end_s - start_s)))
    duration_s, aspect = film_shape(film)
    return {"filename": film.name, "duration_s": duration_s, "aspect": aspect}


async def _serve_film(request: web.Request) -> web.Response:
    name = (await request.read()).decode(errors="replace")
    try:
        record = await asyncio.get_running_loop().run_in_executor(_filming, _film_record, name)
    except MusicLayoutError as error:
        return web.json_response({"error": {"message": str(error)}})
    return web.json_response({"film": record})


async def _serve_still(request: web.Request) -> web.Response:
    name, time = request.query.get("filename", ""), request.query.get("at", "")
    path = Path(folder_paths.get_temp_directory(), name)
    if not (_FILM_NAME.fullmatch(name) and re.fullmatch(r"[0-9]{1,4}\.[0-9]{3}", time) and path.exists()):
        raise web.HTTPNotFound
    still = await asyncio.to_thread(still_bytes, path, float(time), _STILL_HEIGHT)
    return web.Response(body=still, content_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


def add_clip_routes() -> None:
    routes = PromptServer.instance.routes
    routes.post("/musiclayout/film")(_serve_film)
    routes.get("/musiclayout/still")(_serve_still)
