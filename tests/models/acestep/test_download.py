"""Downloading, through the real huggingface_hub client, from a hub of our own on the loopback interface."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from subprocess import PIPE
from urllib.parse import unquote, urlsplit

import pytest

REPOSITORY, COMMIT = "ACE-Step/Ace-Step1.5", "1" * 40
CLIENT = """
import json, os, sys
from musiclayout.errors import MusicLayoutError
from musiclayout.models.acestep import download

class Cancelled(Exception): pass

def progress(*report):
    reports.append(report)
    if report[0] == cancel_at or os.path.exists(cancel_at or ""):
        raise Cancelled

name, options, cancel_at = json.loads(sys.argv[1])
reports = []
try:
    outcome = str(download(name, progress=progress, **options).dit)
except (Cancelled, MusicLayoutError) as error:
    outcome = repr(error)
print(json.dumps([outcome, reports]), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def hub(original, tmp_path):
    root = original.parent
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    files["acestep-v15-turbo/modeling_acestep_v15_turbo.py"] = b"raise SystemExit"
    etags = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            name = path.partition(f"/{REPOSITORY}/resolve/")[2].partition("/")[2]
            status, headers = 200, {"X-Repo-Commit": COMMIT}
            if "/reconstructions/" in path:  # Xet storage, which never answers
                server.xet_asked.touch()
                self.connection.settimeout(60)
                with suppress(ConnectionError):
                    self.rfile.read()
                server.xet_hung_up.set()
                return
            if server.uses_xet:
                address = f"http://127.0.0.1:{server.server_port}"
                headers |= {"X-Xet-Cas-Url": address, "X-Xet-Access-Token": "0", "X-Xet-Token-Expiration": "9" * 10}
                if name.endswith(".safetensors"):
                    headers |= {"X-Xet-Hash": etags[name], "X-Xet-Refresh-Route": f"{address}/api/models/{REPOSITORY}"}
            if name in files:
                body, headers["ETag"] = files[name], f'"{etags[name]}"'
                server.fetched += [name] * (self.command == "GET")
            elif path.startswith(f"/api/models/{REPOSITORY}/tree"):
                tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": etags[n]} for n in files]
                body = json.dumps(tree).encode()
            elif path.startswith(f"/api/models/{REPOSITORY}"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": REPOSITORY, "sha": COMMIT, "siblings": siblings}).encode()
            else:
                status, body, headers = 404, b"{}", {"X-Error-Code": "RepoNotFound"}
            self.send_response(status)
            for header in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET" and name == server.kill_at:
                self.wfile.write(body[: len(body) // 2])
                self.wfile.flush()
                server.client.kill()
            elif self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fetched, server.kill_at, server.uses_xet = [], None, False
        server.xet_asked, server.xet_hung_up = tmp_path / "asked", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(hub, tmp_path):
    """In a process of its own, because the client reads its endpoint when it is imported."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}

    def run(name="ace-step-1.5-turbo", cancel_at=None, before_exit=lambda: None, **options):
        """`cancel_at` is a stage, or a file that will appear."""
        command = [sys.executable, "-c", CLIENT, json.dumps([name, options, cancel_at], default=str)]
        with subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=PIPE, stdout=PIPE) as hub.client:
            output = hub.client.stdout.readline()
            before_exit()
        return None if hub.kill_at else json.loads(output)

    return run


def test_a_download_loads_by_name_reports_progress_and_is_not_repeated(download, hub, load, model):
    _, reports = download()
    assert load("ace-step-1.5-turbo").fingerprint == model.fingerprint
    assert not any(name.endswith(".py") for name in hub.fetched)
    done, total = [report[1:] for report in reports if report[0] == "downloading the LM"][-1]
    assert done == total > 0
    hub.fetched.clear()
    download()
    assert hub.fetched == []


def test_only_what_is_missing_is_fetched(download, hub, load, model, split, tmp_path):
    folder = shutil.copytree(split.parents[1], tmp_path / "models", ignore=shutil.ignore_patterns("vae", "qwen25*"))
    download(search_folders=[folder], download_folder=tmp_path / "new")
    assert sorted(hub.fetched) == [
        "Qwen3-Embedding-0.6B/merges.txt",
        "Qwen3-Embedding-0.6B/vocab.json",
        "vae/config.json",
        "vae/diffusion_pytorch_model.safetensors",
    ]
    loaded = load("ace-step-1.5-turbo", search_folders=[folder], download_folder=tmp_path / "new")
    assert loaded.fingerprint == model.fingerprint


def test_a_cancelled_download_keeps_its_finished_files(download, hub, load, model, tmp_path):
    assert download(cancel_at="downloading the LM", download_folder=tmp_path / "new")[0] == "Cancelled()"
    download(download_folder=tmp_path / "new")
    assert hub.fetched.count("acestep-v15-turbo/model.safetensors") == 1
    assert load(tmp_path / "new").fingerprint == model.fingerprint


def test_cancel_stops_a_xet_download(download, hub):
    """Xet's threads ignore what a progress bar raises, and a stalled download moves no bar."""
    hub.uses_xet = True

    def require_hang_up():
        assert hub.xet_hung_up.wait(20)

    assert download(cancel_at=hub.xet_asked, before_exit=require_hang_up)[0] == "Cancelled()"
    assert hub.xet_asked.exists()


def test_a_killed_download_leaves_no_half_file_and_is_finished_by_the_next(download, hub, load, model, tmp_path):
    hub.kill_at = "acestep-v15-turbo/model.safetensors"
    download(download_folder=tmp_path / "new")
    assert hub.client.returncode != 0 and not list(tmp_path.glob(f"new/*/{hub.kill_at}"))
    hub.kill_at = None
    download(download_folder=tmp_path / "new")
    assert load(tmp_path / "new").fingerprint == model.fingerprint


def test_a_failed_download_names_the_repository(download):
    outcome, _ = download("ace-step-1.5-xl-sft")
    assert outcome.startswith("MusicLayoutError")
    assert "Could not download the DiT from huggingface.co/ACE-Step/acestep-v15-xl-sft" in outcome
