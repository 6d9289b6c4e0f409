"""The conversion on tiny untrained models, and the real models in float32."""

import subprocess
import sys

import pytest
import torch
import transformers
from judges import real_checker
from published import tiny_published

from sumtk import SumtkError
from sumtk.scoring.checking.judges import GRAPH, Judge, Published
from sumtk.scoring.checking.source import as_document

PAIRS = [
    ("a port", "it shut"),
    ("1" * 200, "2"),
    ("Z" * 200, "Q"),
    ("the port shut at 12, and all of the boats left it. " * 6, "no boat left"),
]
REPORT = """The harbour authority reviewed safety at its three terminals in 2023. Inspectors made 148 visits, and
found 61 faults. Most were in the lighting of the container yard.

Injuries fell from 42 to 29. The authority credits a new rule that keeps lorries out of the loading lanes. It will spend
$3.2 million on lighting next year.

""" + "\n\n".join(
    f"Appendix {number} lists the equipment that was tested at berth {number}." for number in range(1, 60)
)
TALK = """Maria: Can someone book the room for Thursday?
David: I will book it. Could you send the slides?
Maria: Sure, I will send them tonight."""


def tiny(kind, folder):
    """Wide enough for its products to be in int8."""
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{tiny_published('t5')}/tokenizer.json")
    tokenizer.save_pretrained(folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if kind == "t5":
            config = transformers.T5Config(
                vocab_size=len(tokenizer), d_model=128, d_kv=64, d_ff=128, num_heads=2, num_layers=1,
                feed_forward_proj="gated-gelu", decoder_start_token_id=0,
            )  # fmt: skip
            model = transformers.T5ForConditionalGeneration(config)
            model.decoder.block[0].layer[1].EncDecAttention.o.weight.data *= 10  # or it hardly heeds its input
        else:
            config = transformers.DebertaV2Config(
                vocab_size=len(tokenizer), hidden_size=128, pooler_hidden_size=128, intermediate_size=128,
                num_hidden_layers=1, num_attention_heads=2, relative_attention=True, position_buckets=16,
                share_att_key=True, pos_att_type=["p2c", "c2p"], position_biased_input=False, initializer_range=0.1,
                id2label={0: "neutral", 1: "entailment", 2: "contradiction"},
            )  # fmt: skip
            model = transformers.DebertaV2ForSequenceClassification(config)
    model.save_pretrained(folder)
    return Published(str(folder), is_asked=kind == "t5")


@pytest.mark.parametrize("kind", ["deberta", "t5"])
def test_a_converted_judge_agrees_with_torch_and_runs_without_it(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("SUMTK_CACHE", str(tmp_path / "cache"))
    model = tiny(kind, tmp_path / "model")
    exact, converted = ([Judge(model, "cpu", is_int8).odds(*pair) for pair in PAIRS] for is_int8 in (False, True))
    assert converted == pytest.approx(exact, abs=(max(exact) - min(exact)) / 10)  # rounding is small beside the input
    assert converted != pytest.approx(exact, abs=1e-5)

    script = f"""import sys
from sumtk.scoring.checking.judges import Judge, Published
print(Judge({model!r}, "cpu", True).odds(*{PAIRS[0]!r}), "torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [str(converted[0]), "False"]

    next(tmp_path.glob(f"cache/*/{GRAPH}")).write_bytes(b"x")
    with pytest.raises(SumtkError, match="Delete it"):
        Judge(model, "cpu", True).load()


@pytest.fixture(scope="module")
def checker():
    return real_checker()


@pytest.mark.parametrize(
    ("source", "true", "false", "missing"),
    [
        (REPORT, "Injuries dropped to 29.", "Zimmerman urged a ban on nuclear weapons.", ("Zimmerman",)),
        (REPORT, "Inspectors found 61 faults.", "Inspectors found 42 faults.", ()),
        (TALK, "Maria will send the slides.", "David will send the slides.", ()),
    ],
    ids=["another subject", "a swapped number", "a swapped speaker"],
)
def test_the_real_models_mark_what_is_false(checker, source, true, false, missing):
    (verdicts,) = checker.check(as_document(source), [f"{true} {false}"])
    assert [(each.verdict, each.missing) for each in verdicts] == [("supported", ()), ("unsupported", missing)]
