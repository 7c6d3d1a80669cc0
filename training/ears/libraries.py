"""The two C libraries that the recipe plays music through."""

import ctypes
from collections.abc import Callable
from ctypes.util import find_library
from functools import cache
from typing import Any

from ...errors import MusicLayoutError


def c_function(library: str, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((name, _library(library)))


@cache
def _library(name: str) -> ctypes.CDLL:
    if not (path := find_library(name)):
        raise MusicLayoutError(f"Playing this music needs the system's library lib{name}, which is not installed.")
    return ctypes.CDLL(path)
