"""BERTScore and faithfulness, on a tiny untrained BERT whose tokens are letters."""

import json
import shutil
import string
from pathlib import Path

import pytest
import torch
from judges import word_checker

from sumtk import SumtkError, score
from sumtk.scoring.checking.checker import Checker

transformers = pytest.importorskip("transformers")
ROUNDING = 0.006  # a support has four decimals
LABELS = {0: "neutral", 1: "ENTAILMENT", 2: "contradiction"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nli")
    letters = string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *letters, *(f"##{each}" for each in letters)]
    vocabulary = {piece: at for at, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=48).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(pieces), hidden_size=12, num_hidden_layers=3, num_attention_heads=2, intermediate_size=16,
        max_position_embeddings=48, initializer_range=0.5, id2label=LABELS,
    )  # fmt: skip
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def run(folder):
    """The whole model on one input, with no padding."""
    model = transformers.BertForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return lambda *texts: model(**tokenizer(*texts, return_tensors="pt"), output_hidden_states=True)


@pytest.fixture
def entails(run):
    return lambda premise, claim: 100 * run(premise, claim).logits.softmax(-1)[0, 1].item()


def bertscore(folder, hypotheses, references, layer=2):
    return score(hypotheses, references, measures=["bertscore"], bertscore_model=folder, bertscore_layer=layer)


def faithfulness(folder, hypotheses, sources):
    return score(hypotheses, None, measures=["faithfulness"], sources=sources, checker=folder).headlines("faithfulness")


@pytest.mark.parametrize("layer", [0, 2, 3])
def test_bertscore_follows_its_definition(folder, run, layer):
    def figures(*texts):
        offered, wanted = (run(text).hidden_states[layer][0] for text in texts)
        cosines = 100 * torch.cosine_similarity(offered[:, None], wanted[None], dim=-1)
        precision = cosines[1:-1].amax(1).mean().item()
        recall = cosines[:, 1:-1].amax(0).mean().item()
        return 2 * precision * recall / (precision + recall), precision, recall

    result = bertscore(folder, ["boats left", "<t> a port </t>"], [["boats leave", "boats left port"], "no"], layer)
    first, second = ((each.score, each.precision, each.recall) for each in result.examples("bertscore"))
    assert first == pytest.approx(
        tuple(map(max, figures("boats left", "boats leave"), figures("boats left", "boats left port"))), abs=1e-3
    )
    assert second == pytest.approx(figures("a port", "no"), abs=1e-3)
    assert result["bertscore"].score == pytest.approx((first[0] + second[0]) / 2)
    assert f"layer:{layer}" in result.to_dict()["bertscore"]["signature"]


def test_bertscore_of_equal_empty_and_odd_texts(folder):
    result = bertscore(folder, ["a b", "", "a", "\u200b", "a \ud800"], ["a b", "a", " ", "a", "a"])
    assert result.headlines("bertscore") == pytest.approx([100, 0, 0, 0, 100], abs=1e-3)


def test_bertscore_says_when_it_cuts(sumtk, folder):
    Path("hyp").write_text("a " * 46 + "b " * 9)
    Path("ref").write_text("a " * 46)
    model = "--bertscore-model", folder, "--bertscore-layer", 1
    result = sumtk("score", "--hyp", "hyp", "--ref", "ref", "--measure", "bertscore", *model, "--json")
    assert json.loads(result.out)["bertscore"]["score"] == pytest.approx(100, abs=1e-3)
    assert "first 48 tokens of 1 texts" in result.err and result.err.count("\n") == 1


def test_faithfulness_is_the_support_of_the_weakest_sentence(folder, entails):
    source = "a b c . d e f ."
    supports = [entails(source, claim) for claim in ("g h .", "x y z .")]
    assert abs(supports[0] - supports[1]) > 0.1
    found = faithfulness(folder, ["g h . x y z .", "q", "", "q"], [source, "a b", "a b", " "])
    assert found == pytest.approx([min(supports), entails("a b", "q"), 0, 0], abs=ROUNDING)


def test_a_named_checker_is_given_any_language(folder, entails):
    assert faithfulness(folder, ["порт"], ["порт закрыт"]) == pytest.approx(
        [entails("порт закрыт", "порт")], abs=ROUNDING
    )


def test_a_summary_that_sumtks_checker_cannot_read_counts_as_0(monkeypatch, warned):
    monkeypatch.setattr(Checker, "open", lambda *how: word_checker())
    result = score(["The port shut.", "Порт закрыт."], None, measures=["faithfulness"], sources=["The port shut."] * 2)
    assert result.headlines("faithfulness") == [100, 0]
    assert "1 of the summaries" in warned() and "checker:sumtk|precision:int8" in result.signature_of("faithfulness")


def test_a_literal_special_token_is_text(folder, entails):
    assert faithfulness(folder, ["a [SEP] b"], ["a"]) == pytest.approx([entails("a", "a [ sep ] b")], abs=ROUNDING)


def test_faithfulness_at_the_command_line_with_or_without_references(sumtk, folder, entails):
    Path("hyp").write_text("a b\n")
    Path("source").write_text("a b c\n")
    model = "--checker", folder
    command = "score", "--hyp", "hyp", "--source", "source", "--measure", "faithfulness", *model
    found = json.loads(sumtk(*command, "--ref", "source", "--json").out)
    assert found["faithfulness"]["score"] == pytest.approx(entails("a b c", "a b"), abs=ROUNDING)
    assert found["lead"]["faithfulness"]["score"] == 100  # it is a copy
    out = sumtk(*command).out
    assert f"{found['faithfulness']['score']:.2f}" in out and found["faithfulness"]["signature"] in out
    assert "--ref" in sumtk(*command, "--measure", "rouge1", fails=True).err


def relabel(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": {0: "good", 1: "not_entailment", 2: "bad"}}))


def behead(folder):
    transformers.BertModel.from_pretrained(folder).save_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (relabel, "not an entailment classifier"),
        (behead, "lack classifier"),
        (shutil.rmtree, "no such folder. Give --checker"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"x"), "Cannot load the model"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_model_of_no_use_is_refused(folder, tmp_path, spoil, message):
    spoil(shutil.copytree(folder, tmp_path / "copy"))
    with pytest.raises(SumtkError, match=message):
        faithfulness(str(tmp_path / "copy"), ["a"], ["a"])


def test_settings_that_the_model_cannot_meet(folder):
    with pytest.raises(SumtkError, match="no usual layer"):
        bertscore(folder, ["a"], ["a"], None)
    with pytest.raises(SumtkError, match="from 0 to 3"):
        bertscore(folder, ["a"], ["a"], 4)


def test_the_english_models_are_no_default_for_another_language(folder, monkeypatch):
    from sumtk.scoring import bertscore as module

    monkeypatch.setattr(module, "MULTILINGUAL", folder)
    monkeypatch.setattr(module, "ENGLISH", "/nowhere")
    result = score(["порт"], ["порт закрыт"], measures=["bertscore"], bertscore_layer=1)
    assert f"model:{folder}" in result.signature_of("bertscore")
    with pytest.raises(SumtkError, match=r"/nowhere.*--bertscore-model"):
        score(["a"], ["the port"], measures=["bertscore"])
    with pytest.raises(SumtkError, match=r"not in English.*--checker"):
        score(["порт"], None, measures=["faithfulness"], sources=["порт закрыт"])
