"""A summary is of the whole text, whatever a server does with a prompt that is too long."""

import re
from pathlib import Path

import pytest
from stand_in import GREETING, StandIn, completion, error

from sumtk import Summarizer

REFUSALS = [
    error(400, "request (5012 tokens) exceeds the available context size (1024 tokens), try increasing it"),
    error(500, "the request exceeds the available context size. try increasing the context size"),
    error(400, "This model's maximum context length is 1024 tokens. However, you requested 5012 tokens."),
    error(400, "the prompt is longer than the context length currently available to the model"),
    error(400, "The prompt has 5012 tokens, but the model takes at most 1024, prompt and answer together."),
    error(413, "Request Entity Too Large"),
]


def text_of(sentences):
    """Each has ten words, and every twentieth a fact."""
    return " ".join(
        f"It was an old day, and we saw it F{at // 20}." if at % 20 == 0 else USUAL for at in range(sentences)
    )


USUAL = "It was an old day, and we saw it go."


def facts(text):
    return " ".join(re.findall(r"F\d+", text)) or "None"


def cutting(window, kept, tokens_of_a_word=1):
    """As Ollama does: it drops the start, and reports what is left."""

    def answer(asked):
        if asked.tokens * tokens_of_a_word < window:
            return completion(facts(asked.message), asked.tokens * tokens_of_a_word)
        return completion(facts(" ".join(asked.message.split()[-kept // tokens_of_a_word :])), kept)

    return answer


def summary_of(text, server, window=None, **options):
    record = Summarizer.from_endpoint(server.url, "stand-in", window=window).records(text, **options)
    assert not record["source_truncated"] and "error" not in record
    return facts(record["summary"])


@pytest.mark.parametrize(
    ("window", "kept", "tokens_of_a_word", "sentences"),
    [
        (2048, 1026, 1, 900),  # to half of the window
        (2048, 2048, 1, 205),  # by a few words only
        (2048, 2047, 3, 120),  # in a language of many tokens, so that the count is above the number of words
        (4096, 2050, 3, 150),
        (2048, 1648, 1, 210),  # to what the reply leaves
        (777, 777, 1, 400),
    ],
)
def test_a_silent_cut_is_noticed(window, kept, tokens_of_a_word, sentences):
    text = text_of(sentences)
    with StandIn(cutting(window, kept, tokens_of_a_word)) as server:
        assert summary_of(text, server) == facts(text)
    assert server.texts[0] == text


def test_a_window_that_the_user_overstates_is_noticed_too():
    with StandIn(cutting(2048, 1026)) as server:
        assert summary_of(text_of(300), server, window=32768) == facts(text_of(300))


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refused_text_goes_in_pieces(refusal):
    with StandIn(lambda asked: refusal if asked.tokens > 1024 else facts(asked.text)) as server:
        assert summary_of(text_of(500), server) == facts(text_of(500))
    assert max(server.attempts.values()) == 1


@pytest.mark.parametrize("answer", [lambda asked: REFUSALS[0], lambda asked: completion("Of the end.", 70)])
def test_with_no_room_even_for_pieces_there_is_an_error(answer):
    with StandIn(lambda asked: "OK" if asked.message == GREETING else answer(asked)) as server:
        record = Summarizer.from_endpoint(server.url, "stand-in", "Sum up, " * 50 + "{text}").records(text_of(100))
    assert record["summary"] == "" and "too little room" in record["error"]


@pytest.mark.parametrize(
    "count",
    [
        lambda asked: asked.tokens,
        lambda asked: 2048 + asked.tokens - len(f"Sum up: {text_of(200)}".split()),  # a round number, by chance
        lambda asked: 0,  # all was cached
        lambda asked: 300 if asked.message.endswith(".") else 12,  # most was
    ],
)
def test_a_text_that_was_read_whole_is_not_split(count):
    with StandIn(lambda asked: completion(facts(asked.text), count(asked))) as server:
        Summarizer.from_endpoint(server.url, "stand-in", "Sum up: {text}").summarize(text_of(200))
    assert 1 <= len(server.asked) <= 2 and all(text_of(200) in each.message for each in server.asked)


def test_a_server_that_tells_nothing_gets_no_long_text_on_trust():
    def answer(asked):
        return completion(facts(" ".join(asked.message.split()[-4096:])))

    with StandIn(answer) as server:
        assert summary_of(text_of(900), server) == facts(text_of(900))


def test_a_reply_that_pushed_the_start_out_of_the_window_does_not_count():
    def answer(asked):
        response = completion(facts(asked.text[300:] if asked.tokens > 500 else asked.text), asked.tokens)
        response.content["usage"]["completion_tokens"] = 1500
        return response

    with StandIn(answer, window=2000) as server:
        assert summary_of(text_of(60), server) == facts(text_of(60))


OLLAMA = {"/api/ps": {"models": [{"name": "other", "context_length": 9}, {"name": "m:latest", "context_length": 900}]}}
LLAMA_CPP = {
    "/v1/models": {"data": [{"id": "file.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192}}]},
    "/props": {"default_generation_settings": {"n_ctx": 900}},
}
VLLM = {"/v1/models": {"data": [{"id": "other", "max_model_len": 9}, {"id": "m", "max_model_len": 900}]}}


@pytest.mark.parametrize(("routes", "window"), [(OLLAMA, None), (LLAMA_CPP, None), (VLLM, 5000), ({}, 900)])
def test_with_a_known_window_nothing_too_long_is_sent(routes, window):
    text = text_of(300)
    with StandIn(lambda asked: facts(asked.text), routes=routes) as server:
        summarizer = Summarizer.from_endpoint(server.url, "m", window=window)
        record = summarizer.records(text, long="chunks")
    assert summarizer.backend.window == 900
    assert (facts(record["summary"]), record["source_truncated"]) == (facts(text), False)
    assert all(each.tokens + each.body["max_tokens"] <= 900 for each in server.asked)


@pytest.mark.parametrize("prompt", [None, "{text}"])
def test_by_default_all_of_a_long_text_is_sent_and_with_cut_its_start_is_marked(prompt):
    text = text_of(300)
    with StandIn(lambda asked: f"It has {facts(asked.text)}.", window=900) as server:
        summarizer = Summarizer.from_endpoint(server.url, "stand-in", prompt)
        assert not summarizer.records(text)["source_truncated"]
        assert set(facts(" ".join(server.texts)).split()) == set(facts(text).split())
        assert summarizer.records(text, long="cut")["source_truncated"]
    assert text.startswith(server.texts[-1]) and 1000 < len(server.texts[-1]) < len(text)


def test_a_long_text_whose_piece_failed_has_no_summary_until_it_is_resumed(sumtk):
    Path("in.txt").write_text(f"{text_of(300)}\nIt was short.\n")
    files = "--input", "in.txt", "--output", "out.txt", "--resume"
    with StandIn(lambda asked: error(400) if "F7" in asked.text else "It was an old day.", window=900) as server:
        sumtk("generate", *server.flags, *files, fails=True)
        assert Path("out.txt").read_text().splitlines() == ["", "It was an old day."]
        server.answer = lambda asked: "It was an old day."
        sumtk("generate", *server.flags, *files)
    assert Path("out.txt").read_text().splitlines() == ["It was an old day."] * 2
    assert server.texts.count("It was short.") == 1
