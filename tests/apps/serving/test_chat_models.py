import pytest
from other_families import tiny
from stand_in import StandIn, error, first_sentence

from sumtk import Summarizer


def test_an_endpoint_is_served_and_one_bad_text_fails_alone(serve):
    with StandIn(lambda asked: error(400) if asked.text == "Bad." else first_sentence(asked)) as upstream:
        client = serve(Summarizer.from_endpoint(upstream.url, "stand-in"))
        good, bad = client.post("/summarize", json={"texts": ["One fell. Two rose.", "Bad."]}).json()["results"]
        explained = client.post("/explain", json={"texts": ["One fell."]}).json()["results"][0]
        refused = client.post("/summarize", json={"texts": ["One fell."], "options": {"beam": 2}})
    assert good["summary"] == "One fell." and "400" in bad["error"]
    assert explained["explanation"]["basis"] == "same_words"
    assert refused.status_code == 422 and "beam" in refused.json()["detail"]


@pytest.mark.parametrize("kind", ["chat", "led"])
def test_a_model_in_transformers_is_served(serve, kind):
    summarizer = Summarizer.from_pretrained(tiny(kind), device="cpu")
    answer = serve(summarizer).post("/explain", json={"texts": ["One fell."], "options": {"max_len": 5}})
    assert answer.json()["results"][0]["summary"] == summarizer.summarize("One fell.", max_len=5)


@pytest.mark.parametrize("window", [None, 16_000])
def test_a_limit_in_words_does_not_raise_a_reply_past_the_servers_limit(serve, window):
    with StandIn(window=window) as upstream:
        client = serve(Summarizer.from_endpoint(upstream.url, "stand-in"))
        answer = client.post("/summarize", json={"texts": ["One fell."], "options": {"max_words": 5000}})
    assert answer.status_code == 200 and upstream.asked[-1].body["max_tokens"] == 512
