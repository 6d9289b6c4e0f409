"""Finding a published model, on a mock of the hub or in a folder. Each cure that a message names is followed."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from other_families import tiny
from published import tiny_published
from safetensors.torch import load_file

from sumtk.core import hub_cache

constants = pytest.importorskip("huggingface_hub.constants")
NAME = "maker/model"
TOKEN = "hf_made_up"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if hub.stalls:
            hub.closing.wait()
            hub.gave_up_on = False
            return
        found = re.match(rf"(/api/models)?/{NAME}(?:/(?:revision|resolve)/(\w+))?/?([^?]*)", self.path)
        if not found:
            return self.refuse(404, "RepoNotFound")
        api, revision, file = found.groups()
        if revision not in (None, "main", "v1", hub.commit):
            return self.refuse(404, "RevisionNotFound")
        if api:
            siblings = [{"rfilename": path.name} for path in hub.folder.iterdir()]
            return self.reply(200, json.dumps({"id": NAME, "sha": hub.commit, "siblings": siblings}).encode(), {})
        if hub.gated and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.refuse(401, "GatedRepo")
        if not (hub.folder / file).is_file():
            return self.refuse(404, "EntryNotFound")
        content = (hub.folder / file).read_bytes()
        digest = hashlib.sha256 if file.endswith(".safetensors") else hashlib.sha1
        self.reply(200, content, {"ETag": f'"{digest(content).hexdigest()}"', "X-Repo-Commit": hub.commit})

    do_HEAD = do_GET

    def refuse(self, status, code):
        self.reply(status, b"", {"X-Error-Code": code})

    def reply(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It has one model, and the cache is empty. Its settings reach this process and any that it starts."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder = Path(shutil.copytree(tiny_published("t5"), tmp_path / "on the hub"))
    server.commit = "a" * 40
    server.gated = server.stalls = False
    server.gave_up_on = True
    server.closing = threading.Event()
    address = f"http://127.0.0.1:{server.server_port}"
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_TOKEN_PATH"):
        monkeypatch.setenv(name, str(tmp_path / name))
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def generate(sumtk):
    Path("input").write_text("The ferry came back to port on a calm sea, and the mayor spoke for an hour or more.\n")

    def run(*model, fails=False, flags=("--precision", "float32"), shorten=("--no-shorten",)):
        result = sumtk("generate", *model, *flags, "--input", "input", "--max-len", 5, *shorten, fails=fails)
        return result.err if fails else result.out

    return run


def run_hf(command):
    program, *arguments = shlex.split(command)
    subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True, capture_output=True)


def test_a_cached_model_starts_although_the_hub_stalls(hub, generate, monkeypatch):
    expected = generate("--pretrained", NAME)
    assert expected == generate("--pretrained", hub.folder)
    monkeypatch.setattr(hub_cache, "_PATIENCE_IF_CACHED", 0.05)
    monkeypatch.setattr(hub_cache, "_PATIENCE", 0.05)
    hub.stalls = True
    assert generate("--pretrained", NAME) == expected
    assert "could not be downloaded (no answer" in generate("--pretrained", "maker/other", fails=True)
    assert hub.gave_up_on

    next(Path("HF_HUB_CACHE").rglob("model.safetensors")).unlink()
    assert "could not be downloaded (no answer" in generate("--pretrained", NAME, fails=True)


def test_a_new_commit_is_followed_and_then_used_offline(hub, generate, monkeypatch):
    old = generate("--pretrained", NAME)
    hub.folder = Path(tiny_published("original_t5"))
    hub.commit = "b" * 40
    new = generate("--pretrained", NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert generate("--pretrained", NAME) == new != old
    assert generate("--pretrained", NAME, "--revision", "a" * 40) == old
    assert "Unset HF_HUB_OFFLINE" in generate("--pretrained", "maker/other", fails=True)


def test_a_converted_model_keeps_its_commit_until_a_branch_is_named(hub, generate, monkeypatch, tmp_path):
    monkeypatch.setenv("SUMTK_CACHE", str(tmp_path / "converted"))
    on_cpu = "--device", "cpu"
    old = generate("--pretrained", NAME, flags=on_cpu)
    next(Path("HF_HUB_CACHE").rglob("model.safetensors")).unlink()
    hub.folder = Path(tiny_published("original_t5"))
    hub.commit = "b" * 40
    with monkeypatch.context() as patch:
        patch.setattr(hub_cache, "_ask", lambda *arguments: pytest.fail("the hub was asked"))
        assert generate("--pretrained", NAME, flags=on_cpu) == old
    new = generate("--pretrained", NAME, "--revision", "main", flags=on_cpu)
    assert generate("--pretrained", NAME, flags=on_cpu) == new != old


def test_the_revision_that_was_used_is_stored(hub, sumtk):
    Path("news.csv").write_text("text,title\nThe Corby ferry is back.,Corby ferry back\n")
    sumtk("preprocess", "--train", "news.csv", "--valid", "news.csv", "--tokenizer", "verbatim", "--workers", 1)
    sumtk("binarize")
    sumtk("train", "--arch", "t5", "--pretrained", NAME, "--revision", "v1", "--max-update", 1)
    hub.commit = "b" * 40
    sumtk("train", "--resume", "--revision", "v1", "--max-update", 2)
    assert json.loads(Path("checkpoints/last/model.json").read_text())["options"]["revision"] == "a" * 40


def test_damage_in_the_cache_is_found_and_a_whole_file_is_hashed_once(hub, generate, monkeypatch):
    hashed = []
    file_digest = hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: hashed.append(kind) or file_digest(file, kind))
    expected = generate("--pretrained", NAME)
    generate("--pretrained", NAME)
    assert hashed.count("sha256") == 1

    with next(Path("HF_HUB_CACHE").rglob("model.safetensors")).open("r+b") as file:
        file.seek(-2000, os.SEEK_END)
        file.write(bytes(1000))
    shutil.rmtree(re.search("Delete the folder (.*), and", generate("--pretrained", NAME, fails=True))[1])
    assert generate("--pretrained", NAME) == expected


def test_a_gated_model_asks_for_its_terms_and_a_token(hub, generate, monkeypatch):
    hub.gated = True
    message = generate("--pretrained", NAME, fails=True)
    assert f"Accept its terms at {constants.ENDPOINT}/{NAME}" in message and "HF_TOKEN" in message
    assert "spelling" not in message
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert generate("--pretrained", NAME).strip()


def test_a_wrong_name_and_a_wrong_revision_are_told_apart(hub, generate):
    assert "Check its spelling" in generate("--pretrained", "maker/modle", fails=True)
    assert "no such folder" in generate("--pretrained", "runs/today/best", fails=True)
    assert "no revision v2" in generate("--pretrained", NAME, "--revision", "v2", fails=True)


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_checkpoint_takes_the_tokenizer_of_its_base(hub, generate, saved_again):
    shutil.copytree(hub.folder, "my run", ignore=shutil.ignore_patterns("tokenizer*"))
    if saved_again:  # transformers then makes up a tokenizer with no words
        pytest.importorskip("transformers").AutoTokenizer.from_pretrained("my run").save_pretrained("my run")
    run_hf(re.search("hf download .*", generate("--pretrained", "my run", fails=True))[0].replace("BASE", NAME))
    assert generate("--pretrained", "my run") == generate("--pretrained", hub.folder)


@pytest.mark.parametrize("flags", [("--precision", "float32"), ("--device", "cpu")])
def test_older_files_give_the_same_model(hub, generate, flags):
    hub.folder = Path(shutil.copytree(tiny_published("bart"), "old"))
    pytest.importorskip("tokenizers").Tokenizer.from_file("old/tokenizer.json").model.save("old")
    torch.save(load_file("old/model.safetensors"), "old/pytorch_model.bin", _use_new_zipfile_serialization=False)
    for file in ("model.safetensors", "tokenizer.json"):
        Path("old", file).unlink()
    expected = generate("--pretrained", tiny_published("bart"), flags=flags)
    assert generate("--pretrained", NAME, flags=flags) == expected


def test_an_adapter_on_the_hub_is_found_and_then_used_offline(hub, generate, monkeypatch):
    hub.folder = Path(tiny("adapter"))
    expected = generate("--pretrained", hub.folder, flags=(), shorten=())
    assert generate("--pretrained", NAME, flags=(), shorten=()) == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert generate("--pretrained", NAME, flags=(), shorten=()) == expected


def test_folders_of_transformers_lead_to_the_right_flag_and_checkpoint(generate):
    for step in (900, 1000):
        shutil.copytree(tiny_published("t5"), f"my run/checkpoint-{step}")
    assert "the last is my run/checkpoint-1000" in generate("--pretrained", "my run", fails=True)
    for folder in ("my run", "my run/checkpoint-1000"):
        cure = shlex.split(re.search("--pretrained .*", generate(folder, fails=True))[0])
        assert cure == ["--pretrained", "my run/checkpoint-1000"]
    assert generate(*cure).strip()


def test_with_no_model_the_ways_that_need_no_training_are_named(sumtk, generate):
    message = generate(fails=True)
    assert "--pretrained google/flan-t5-base" in message and "--baseline lead" in message
    assert sumtk("generate", "--baseline", "lead", "--input", "input").out.startswith("The ferry")
