"""The socket through which the editor hears a layout on `mini`, outside ComfyUI's queue.

The page sends a request, and then a message whenever it has room for more sound. Each is answered with a few seconds of
16-bit stereo, or with a problem as JSON. Nothing is made unasked, and closing the socket ends the work.
"""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import torch
from aiohttp import WSMsgType, web

from ..errors import MusicLayoutError
from ..files import MAX_TEXT_BYTES
from ..generation.audition import audition
from ..layout import parse_layout
from ..models import load_model
from ..models.interface import Model

MAX_LISTENERS = 4
_CHUNK_S = 4
_PATIENCE_S = 120

_workers = ThreadPoolExecutor(2, "musiclayout-audition")  # two, so that Play need not wait for what was just stopped
_listeners: set[web.WebSocketResponse] = set()


async def serve_audition(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(receive_timeout=_PATIENCE_S, max_msg_size=2 * MAX_TEXT_BYTES, compress=False)
    await socket.prepare(request)
    _listeners.add(socket)
    try:
        with suppress(ConnectionError, asyncio.TimeoutError):
            await _answer(socket)
    finally:
        _listeners.discard(socket)
    await socket.close()
    return socket


async def _answer(socket: web.WebSocketResponse) -> None:
    chunks = None
    try:
        async for message in socket:
            if message.type != WSMsgType.TEXT:
                return
            if chunks is None and len(_listeners) > MAX_LISTENERS:
                raise MusicLayoutError(f"{MAX_LISTENERS} other pages are playing a layout. Stop one of them first.")
            chunks = chunks or _chunks(message.data)
            chunk = await asyncio.get_running_loop().run_in_executor(_workers, next, chunks, b"")
            await socket.send_bytes(chunk)  # an empty one is the end
    except MusicLayoutError as error:
        await socket.send_json({"message": str(error)})


@cache
def _mini() -> Model:
    return load_model("mini")


def _chunks(request: str) -> Iterator[bytes]:
    try:
        fields = json.loads(request)
    except (ValueError, RecursionError):
        fields = None
    match fields:
        case {"layout": str(text), "prompt": str(prompt), "first": int(first), "last": int(last), "seed": int(seed)}:
            for piece in audition(_mini(), prompt, parse_layout(text), first, last, seed):
                for chunk in piece.split(_CHUNK_S * _mini().sample_rate, dim=1):
                    yield chunk.mul(2**15).to(torch.int16).numpy().astype("<i2").tobytes()  # the left, then the right
        case _:
            raise MusicLayoutError("To play a layout, send its text, a prompt, the first and last section and a seed.")
