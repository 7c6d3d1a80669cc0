"""What importing does beyond defining names. It runs in a process of its own, or inside ComfyUI."""

import importlib
import importlib.util
import json
import logging
import os
import random
import signal
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import scipy.signal  # noqa: F401  # scipy adds filters for its own warnings
import torch
from huggingface_hub import snapshot_download  # noqa: F401  # its HTTP client binds ::1 to look for IPv6

_FORBIDDEN = ("socket.connect", "socket.getaddrinfo", "socket.bind", "socket.sendto", "os.system")


def settings():
    return {
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "path": [*sys.path, *sys.meta_path],
        "hooks": (sys.excepthook, sys.stdout, sys.stderr),
        "recursion": sys.getrecursionlimit(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "logging": (logging.root.level, list(logging.root.handlers)),
        "warnings": list(warnings.filters),
        "threads": threading.active_count(),
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "numpy": (np.geterr(), np.get_printoptions()),
        "torch": (
            *(torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()),
            *(torch.get_float32_matmul_precision(), torch.are_deterministic_algorithms_enabled()),
            *(torch.backends.cudnn.benchmark, torch.backends.mkldnn.enabled, torch.cuda.is_initialized()),
        ),
    }


def effects_of(load):
    """The settings that calling `load` changes, and its attempts on the network, which are stopped."""
    attempts, is_watching = [], True

    def watch(event, arguments):
        if is_watching and event in _FORBIDDEN:
            attempts.append(event)
            raise PermissionError(event)

    sys.addaudithook(watch)
    before = settings()
    try:
        load()
    finally:
        is_watching = False
    return attempts + [name for name, value in settings().items() if value != before[name]]


def load_as_comfyui_does(pack):
    spec = importlib.util.spec_from_file_location("imported_again", Path(pack, "__init__.py"))
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.comfy_entrypoint()


if __name__ == "__main__":
    print(json.dumps(effects_of(lambda: [importlib.import_module(name) for name in sys.argv[1:]])))
