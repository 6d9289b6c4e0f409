"""The text goes to one address, and the key goes nowhere else. Every address here is a stand-in's."""

import logging
from pathlib import Path

import pytest
from stand_in import Response, StandIn, error

from sumtk import Summarizer
from sumtk.core.errors import SumtkError
from sumtk.summarizing import config_file
from sumtk.summarizing.config_file import configured_choice
from sumtk.summarizing.endpoint.address import Address

KEY = "sk-Qx7/made+up/Zr91TestOnly"


def test_only_sumtks_own_variable_is_sent_and_only_to_the_endpoint(monkeypatch):
    with StandIn() as server, StandIn() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "of-another")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        Summarizer.from_endpoint(server.url, "m").summarize("A text.")
        monkeypatch.setenv("SUMTK_API_KEY", KEY + "\n")
        Summarizer.from_endpoint(server.url, "m").summarize("A text.")
    assert [each.headers.get("authorization") for each in server.asked] == [None, f"Bearer {KEY}"]
    assert other.asked == [] and "of-another" not in str(server.asked)


@pytest.mark.parametrize(
    ("url", "may"),
    [
        ("https://a.example/v1", True),
        ("http://a.example", False),
        ("https://localhost:1", False),
        ("https://[::1]", False),
    ],
)
def test_a_proxy_is_only_for_what_it_cannot_read(url, may):
    assert Address.of(url).may_use_proxy == may


def test_a_redirect_is_not_followed():
    with StandIn() as other, StandIn() as server:
        server.answer = lambda asked: Response({}, 307, {"Location": other.url})
        with pytest.raises(SumtkError, match="redirects"):
            Summarizer.from_endpoint(server.url, "m").summarize("A text.")
    assert other.asked == []


def test_an_echoed_key_reaches_no_log_or_file(sumtk, monkeypatch):
    monkeypatch.setenv("SUMTK_API_KEY", KEY)
    answers = {
        "Whole.": error(400, f"Bad header 'Bearer {KEY}'"),
        "Starred.": error(401, "Incorrect API key provided: sk-Qx7***Only."),
        "Escaped.": Response(f"key={KEY.replace('+', '%2B')}".encode(), 403),
        "Late.": error(400, "x" * 290 + " " + KEY),
        "Reply.": f"Your key is {KEY}.",
    }
    Path("in.txt").write_text("\n".join(answers) + "\n")
    with StandIn(lambda asked: answers.get(asked.text, "OK")) as server:
        ran = sumtk("generate", *server.flags, "--input", "in.txt", "--output", "out.jsonl", "--resume", fails=True)
    written = ran.err + Path("out.jsonl").read_text() + Path("out.jsonl.resume").read_text()
    assert "[key]" in ran.err and "Qx7" not in written and "Only" not in written


@pytest.mark.parametrize("form", ["http://me:{key}@{host}/v1", "http://{host}/v1?key={key}", "{key}@{host}"])
def test_a_key_in_the_address_is_refused_and_not_repeated(sumtk, form):
    with StandIn() as server:
        url = form.format(key="Zr91TestOnly", host=f"127.0.0.1:{server.server_port}")
        message = sumtk("generate", "--endpoint", url, "--model", "m", fails=True).err
    assert "--endpoint must" in message and "Zr91" not in message


def test_a_token_in_the_path_is_neither_shown_nor_kept(sumtk):
    Path("in.txt").write_text("Good.\nBad.\n")
    with StandIn(lambda asked: error(404, f"No {asked.path}") if asked.text == "Bad." else "OK") as server:
        flags = "--endpoint", server.url.replace("/v1", "/Zr91TestOnly/v1"), "--model", "m", "--resume"
        ran = sumtk("generate", *flags, "--input", "in.txt", "--output", "out.jsonl", fails=True)
    assert "Zr91" not in ran.err + Path("out.jsonl").read_text() + Path("out.jsonl.resume").read_text()


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_usual_spellings_of_an_address_agree(ending):
    with StandIn() as server:
        Summarizer.from_endpoint(server.url.removesuffix("/v1") + ending, "m").summarize("A text.")
    assert server.asked[0].path == "/v1/chat/completions"


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("SUMTK_CONFIG", str(tmp_path / "own.toml"))
    return tmp_path / "own.toml"


def test_the_config_file_names_an_endpoint_and_flags_win(config, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("sumtk"), "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, "sumtk")
    with StandIn() as server:
        config.write_text(f'endpoint = "{server.url}"\r\nmodel = "m"\r\nwindow = 4096\r\n', encoding="utf-8-sig")
        assert Summarizer(configured_choice().open()).summarize("A text. More.") == "A text."
    assert f"Texts go to m at {server.url.removesuffix('/v1')}" in caplog.text
    assert configured_choice({"timeout": 5, "words": 9}).window == 4096
    assert configured_choice({"model": "other"}).window is None
    assert configured_choice({"pretrained": "a/b"}) is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('api_key = "Zr91"', "SUMTK_API_KEY"),
        ('model = "m"', "no endpoint"),
        ("endpoint = Zr91", "not TOML"),
        ('endpoint = "http://localhost/v1?key=Zr91"', "must hold no"),
        ('endpoint = "http://localhost/v1"\nwindow = "big"', "whole number"),
    ],
)
def test_a_faulty_config_file_is_named(config, content, said):
    config.write_text(content)
    with pytest.raises(SumtkError, match=f"own.toml.*{said}") as refusal:
        configured_choice()
    assert "Zr91" not in str(refusal.value)


def test_the_config_file_is_the_users_and_never_the_working_directorys(config, tmp_path, monkeypatch):
    with pytest.raises(SumtkError, match="does not exist"):
        configured_choice()
    monkeypatch.delenv("SUMTK_CONFIG")
    monkeypatch.chdir(tmp_path)
    Path("config.toml").write_text('endpoint = "http://localhost/v1"')
    monkeypatch.setattr(config_file.platformdirs, "user_config_path", lambda *name, **how: Path())
    assert configured_choice() is None
    monkeypatch.setattr(config_file.platformdirs, "user_config_path", lambda *name, **how: tmp_path)
    assert configured_choice().endpoint == "http://localhost/v1"


def test_generate_does_not_use_the_config_file(sumtk, config):
    Path("in.txt").write_text("A text.\n")
    with StandIn() as server:
        config.write_text(f'endpoint = "{server.url}"\nmodel = "m"')
        assert "No model was named" in sumtk("generate", "--input", "in.txt", fails=True).err
    assert server.asked == []
