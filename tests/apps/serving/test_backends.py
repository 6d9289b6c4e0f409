from other_families import tiny
from stand_in import StandIn

from sumtk import Summarizer


def test_a_baseline_is_served_with_its_own_options(serve):
    client = serve(Summarizer.baseline("lead"), search={"sentences": 2})

    def post(path="/summarize", **options):
        return client.post(path, json={"texts": ["One fell. Two rose. Three left."], "options": options})

    assert post().json()["results"][0]["summary"] == "One fell. Two rose."
    assert post(sentences=1).json()["results"][0]["summary"] == "One fell."
    assert post("/explain").json()["results"][0]["explanation"]["basis"] == "same_words"
    refused = post(beam=2)
    assert refused.status_code == 422 and "beam" in refused.json()["detail"]
    offered = client.get("/openapi.json").json()["components"]["schemas"]["Options"]["properties"]
    assert offered["sentences"]["default"] == 2 and "max_words" in offered and "beam" not in offered


def test_an_endpoint_is_served(serve):
    text = "The council met on Monday. " + "It talked about the bridge for a long time. " * 20
    with StandIn(lambda asked: "On Monday the council met.") as endpoint:
        client = serve(Summarizer.from_endpoint(endpoint.url, "stand-in"))
        for path in ("/summarize", "/explain"):
            assert (
                client.post(path, json={"texts": [text]}).json()["results"][0]["summary"]
                == "On Monday the council met."
            )
        sentence = client.post("/brief", json={"source": text}).json()["sentences"][0]
    assert (sentence["text"], sentence["verdict"]) == ("On Monday the council met.", "supported")
    assert client.get("/settings").json()["uses_endpoint"]
    assert client.post("/summarize", json={"texts": ["a"], "options": {"beam": 2}}).status_code == 422


def test_a_model_that_runs_in_transformers_is_served(serve):
    summarizer = Summarizer.from_pretrained(tiny("chat"))
    client = serve(summarizer, search={"max_len": 4})
    text = "The council met on Monday. " + "It talked about the bridge for a long time. " * 3
    (result,) = client.post("/explain", json={"texts": [text]}).json()["results"]
    assert result["summary"] == summarizer.summarize(text, max_len=4)
    assert result["explanation"]["basis"] == "same_words" and not client.get("/settings").json()["has_attention"]
