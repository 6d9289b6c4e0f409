"""What is sent, what comes back, and what the commands make of it."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from stand_in import GREETING, StandIn, completion, error, first_sentence

from sumtk import Summarizer
from sumtk.core.errors import SumtkError
from sumtk.summarizing.backend import Request


def opened(server, *prompt, **how):
    return Summarizer.from_endpoint(server.url, "stand-in", *prompt, **how)


def test_requests_run_side_by_side_and_results_keep_their_order(sumtk):
    together = threading.Barrier(4, timeout=20)

    def answer(asked):
        time.sleep(0.003 * (3 - together.wait()))
        return first_sentence(asked)

    lines = [f"Item {number}{'!' * (number % 5)}." for number in range(40)]
    Path("in.txt").write_text("\n".join([*lines[:7], "", *lines[7:]]) + "\n")
    with StandIn(answer) as server:
        written = sumtk("generate", *server.flags, "--concurrency", 4, "--input", "in.txt").out
    assert written.splitlines() == [*lines[:7], "", *lines[7:]]
    assert server.most_at_once == 4 and len(server.asked) == 40
    assert {(each.body["model"], each.body["temperature"]) for each in server.asked} == {("stand-in", 0)}


def test_a_users_prompt_is_the_only_message_and_wins_over_an_instruction():
    with StandIn() as server:
        own = opened(server)
        given = opened(server, 'As {"json"}:\n{text}')
        for summarizer in (own, given):
            list(summarizer.results([Request("Ann: Hi.\nBo: Bye.", instruction="List names.")], own.options({})))
    assert (server.asked[0].text, server.asked[0].instruction) == ("Ann: Hi.\nBo: Bye.", "List names.")
    assert server.asked[1].body["messages"] == [{"role": "user", "content": 'As {"json"}:\nAnn: Hi.\nBo: Bye.'}]


def test_a_cut_reply_is_marked():
    with StandIn(lambda asked: completion("It began and", asked.tokens, "length")) as server:
        record = opened(server).records("A text.", max_len=3)
    assert (record["summary"], record["summary_truncated"]) == ("It began and", True)
    assert server.asked[0].body["max_tokens"] == 3


def test_a_limit_in_words_is_asked_for_and_kept():
    with StandIn(lambda asked: "One two three. Four five six.") as server:
        assert opened(server).summarize("A text.", max_words=5) == "One two three."
        opened(server).summarize("A text.", max_words=600)
    assert "at most 5 words" in server.asked[0].instruction
    assert server.asked[1].body["max_tokens"] > 600


@pytest.mark.parametrize("style", ["apart", "tags", "opened by the template", "hidden"])
def test_a_model_that_reasons_gets_room_for_that_and_only_its_answer_counts(style):
    def answer(asked):
        needed = 20 if asked.message == GREETING else 900
        ends = asked.body["max_tokens"] > needed
        summary = "The sum." if ends else ""
        if style in ("apart", "hidden"):
            text, more = summary, {"reasoning": "Hmm."} if style == "apart" else {}
        else:
            text, more = ("<think>" if style == "tags" else "") + "Hmm, so." + (summary and f"</think>\n{summary}"), {}
        return completion(text, asked.tokens, "stop" if ends else "length", **more)

    with StandIn(answer) as server:
        summarizer = opened(server)
        assert summarizer.summarize("First.") == summarizer.summarize("Second.") == "The sum."
    assert server.texts == ["First.", "First.", "Second."]


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (completion("<think>And on and on", 50, "length"), "reasoning"),
        (completion("", 50), "empty reply"),
        (completion(None, 50, refusal="I cannot help."), "declined"),
        (completion("It began", 50, "content_filter"), "declined"),
    ],
)
def test_what_is_no_summary_is_an_error(response, said):
    with StandIn(lambda asked: response) as server:
        try:
            message = opened(server).records("A text.")["error"]
        except SumtkError as refusal:
            message = str(refusal)
    assert said in message


def test_sampling_has_a_seed_for_each_draw():
    with StandIn(lambda asked: f"{asked.body['seed']} at {asked.body['temperature']}") as server:
        first, again, other = (
            opened(server).records(["A text.", "A text."], sampling=True, temperature=0.7, nbest=2, seed=seed)
            for seed in (1, 1, 2)
        )
    drawn = {each["summary"] for record in first + other for each in record["nbest"]}
    assert first == again and len(drawn) == 8 and all(each.endswith("at 0.7") for each in drawn)


def test_parameters_that_a_model_rejects_give_way():
    def answer(asked):
        if "max_tokens" in asked.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in asked.body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return f"Up to {asked.body['max_completion_tokens']}."

    with StandIn(answer) as server:
        assert opened(server).summarize(["One.", "Two."], max_len=77) == ["Up to 77."] * 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--beam", 2], ["--min-len", 5], ["--sentences", 1], ["--precision", "int8"], ["--lm", "lm"], ["--nbest", 2],
        ["--pretrained", "a/b"], ["--revision", "main"], ["--sampling-topk", 3], ["--prompt", "No place"],
    ],
)  # fmt: skip
def test_what_an_endpoint_lacks_is_refused_by_name(sumtk, flags):
    Path("in.txt").write_text("A text.\n")
    with StandIn() as server:
        assert flags[0] in sumtk("generate", *server.flags, "--input", "in.txt", *flags, fails=True).err
    assert server.asked == []


def test_a_model_needs_an_endpoint_and_the_other_way_round(sumtk):
    Path("in.txt").write_text("A text.\n")
    assert "--endpoint" in sumtk("generate", "--model", "m", "--input", "in.txt", fails=True).err
    with StandIn() as server:
        message = sumtk("generate", "--endpoint", server.url, "--input", "in.txt", fails=True).err
    assert "--model" in message and "stand-in" in message


def test_it_works_inside_a_running_event_loop_as_a_notebook_has():
    async def cell():
        return opened(server).summarize("A text. More.")

    with StandIn() as server:
        assert asyncio.run(cell()) == "A text."


def test_it_imports_no_torch():
    script = "import sys, sumtk; print(sumtk.Summarizer.from_endpoint(sys.argv[1], 'm').records('A. B.')['summary'])"
    with StandIn() as server:
        shown = subprocess.check_output([sys.executable, "-c", script + "; print('torch' in sys.modules)", server.url])
    assert shown.split() == [b"A.", b"False"]


def test_resume_asks_only_for_what_failed(sumtk):
    Path("in.txt").write_text("".join(f"Item {number}.\n" for number in range(70)))
    files = "--input", "in.txt", "--output", "out.jsonl", "--resume"
    with StandIn(lambda asked: error(500) if asked.text == "Item 3." else asked.text) as server:
        sumtk("generate", *server.flags, *files, fails=True)
        assert "--model" in sumtk("generate", *server.flags, "--model", "other", *files, fails=True).err
        server.answer = first_sentence
        server.asked.clear()
        sumtk("generate", *server.flags, *files, "--concurrency", 2, "--timeout", 50)
    assert server.texts == ["Item 3."]
    written = [json.loads(line)["summary"] for line in Path("out.jsonl").read_text().splitlines()]
    assert written == Path("in.txt").read_text().splitlines()
