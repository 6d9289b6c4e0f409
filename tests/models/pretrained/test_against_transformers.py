"""transformers is the oracle for T5 and BART."""

from pathlib import Path

import pytest
import torch
from published import edited_copy, tiny_published
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from toys import batch_of, distributions, example, tiny_flags

import sumtk as package
from sumtk.core.registry import ARCHITECTURES
from sumtk.models.pretrained.published import Published

transformers = pytest.importorskip("transformers")
KINDS = ["t5", "original_t5", "bart", "unforced_bart"]
TEXTS = ["Rain fell on the old mill, and the river rose by night.", "Sun.", "The ferry came back to port."]
NO_RULES = {"allow_new_numbers": True, "block_repeats": False, "shorten": False}  # which transformers lacks
NO_RULES_FLAGS = ["--allow-new-numbers", "--no-block-repeats", "--no-shorten"]


def oracle(folder):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    return model, transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json", pad_token="<pad>")


def oracle_summaries(model, tokenizer, texts, **settings):
    inputs = tokenizer(texts, return_tensors="pt", padding=True, return_token_type_ids=False)
    if model.generation_config.max_length and "max_new_tokens" not in settings:
        settings["max_length"] = model.generation_config.max_length  # unless it is given, 5.0 takes it for new tokens
    written = tokenizer.batch_decode(model.generate(**inputs, **settings), skip_special_tokens=True)
    return [" ".join(text.split()) for text in written]


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_log_probabilities_are_equal(kind):
    published = Published.fetch(tiny_published(kind), None)
    model = ARCHITECTURES[published.family].as_published(published, "Title: {text} now").eval()
    targets = ["The river rose by 12 feet on the night", "Sun", "Ferry back"]
    batch = batch_of(model, [example(*pair) for pair in zip(TEXTS, targets, strict=True)])
    ours = distributions(model, *model(batch))

    theirs, tokenizer = oracle(tiny_published(kind))
    prefix = list(model.shape.controls.decoder_prefix)
    our_ids = [model.text.pieces.ids[row] for row in range(model.shape.rows)]
    for row, (text, target) in enumerate(zip(TEXTS, targets, strict=True)):
        inputs = torch.tensor([prefix + tokenizer.encode(target, add_special_tokens=False)])
        logits = theirs(torch.tensor([tokenizer.encode(f"Title: {text} now")]), decoder_input_ids=inputs).logits[0]
        expected = logits[len(prefix) - 1 :].log_softmax(-1)
        assert_close(ours[row, : len(expected)][:, our_ids], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["t5", "bart"])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_new_tokens": 7, "forced_eos_token_id": None},
        {"max_length": 9, "min_length": 8, "no_repeat_ngram_size": 2, "forced_eos_token_id": None},
        {"max_length": 9, "num_beams": 3, "length_penalty": 2.0, "early_stopping": True, "forced_eos_token_id": None},
        {"max_length": 9, "no_repeat_ngram_size": 2},
    ],
)
def test_the_search_follows_the_models_own_settings(kind, settings, tmp_path):
    folder = edited_copy(
        tiny_published(kind), tmp_path / "model", "generation_config.json", **{"num_beams": 1} | settings
    )
    summarizer = package.Summarizer.from_pretrained(folder, "{text}", precision="float32")
    model, tokenizer = oracle(folder)
    silent = [row for row in range(model.config.vocab_size) if not tokenizer.decode([row], skip_special_tokens=True)]
    controls = (model.config.eos_token_id, model.generation_config.forced_bos_token_id, tokenizer.get_vocab().get("▁"))
    expected = oracle_summaries(model, tokenizer, TEXTS, suppress_tokens=[row for row in silent if row not in controls])
    assert summarizer.summarize(TEXTS, **NO_RULES) == expected
    assert summarizer.summarize(TEXTS, **NO_RULES, max_len=2) != expected


@pytest.mark.parametrize("older_name", [False, True])
@pytest.mark.parametrize("beam", [1, 3])
def test_a_bart_may_write_its_start_of_text_or_be_forced_to_under_the_older_name(older_name, beam, tmp_path):
    settings = {"max_length": 9, "num_beams": beam, "no_repeat_ngram_size": 2, "early_stopping": True}
    source = tiny_published("unforced_bart")
    folder = edited_copy(source, tmp_path / "m", "config.json", force_bos_token_to_be_generated=older_name, **settings)
    (folder / "generation_config.json").unlink()
    weights = load_file(folder / "model.safetensors")
    weights["final_logits_bias"][0, 0] = -9 if older_name else 9  # as a model has learnt that always saw <s> first
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})

    model, tokenizer = oracle(folder)
    silent = tokenizer.convert_tokens_to_ids(["<pad>", "<unk>", "<mask>"])
    assert model.generate(torch.tensor([[0, 9, 2]]), num_beams=1)[0, 1] == 0
    expected = oracle_summaries(model, tokenizer, TEXTS, suppress_tokens=silent)
    assert any(expected)
    assert package.Summarizer.from_pretrained(folder, precision="float32").summarize(TEXTS, **NO_RULES) == expected


def test_a_t5_that_names_no_beam_gets_one(tmp_path):
    def search(folder):
        defaults = package.Summarizer.from_pretrained(folder).backend.defaults
        return defaults["beam"], defaults["no_repeat_ngram_size"]

    assert search(tiny_published("t5")) == (4, 3)
    assert search(edited_copy(tiny_published("t5"), tmp_path / "m", "generation_config.json", num_beams=1)) == (1, 0)


@pytest.mark.parametrize(("arch", "flags"), [("t5", []), ("t5", ["--lora-rank", 4]), ("bart", ["--lora-rank", 4])])
def test_an_export_writes_the_same_summaries(sumtk, arch, flags):
    Path("pairs.src").write_text("\n".join(TEXTS))
    Path("pairs.tgt").write_text("River rose\nSun out\nFerry back")
    sumtk("preprocess", "--train", "pairs", "--valid", "pairs", "--tokenizer", "verbatim", "--workers", 1)
    sumtk("binarize")
    run = "--prompt", "Title: {text}", "--lr", 0.02, "--max-update", 40, "--validate-interval", 99
    sumtk("train", *tiny_flags(arch), *flags, *run)
    sumtk("export", "--to", "huggingface", "--output", "exported")
    ours = sumtk("generate", "--input", "pairs.src", *NO_RULES_FLAGS).out.splitlines()

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("exported")
    tokenizer = transformers.AutoTokenizer.from_pretrained("exported")
    assert oracle_summaries(model, tokenizer, [f"Title: {text}" for text in TEXTS]) == ours
    again = sumtk(
        "generate", "--pretrained", "exported", "--precision", "float32", "--input", "pairs.src", *NO_RULES_FLAGS
    )
    assert again.out.splitlines() == ours
    untuned = package.Summarizer.from_pretrained(tiny_published(arch), "Title: {text}", precision="float32")
    assert untuned.summarize(TEXTS, max_len=9, **NO_RULES) != ours


@pytest.mark.parametrize("name", ["google/flan-t5-small", "google-t5/t5-small", "facebook/bart-base"])
def test_greedy_summaries_of_real_weights_are_equal(name):
    try:
        summarizer = package.Summarizer.from_pretrained(name, precision="float32")
    except package.SumtkError as error:
        if "Cannot load" not in str(error):
            raise
        pytest.skip(f"{name} cannot be had")
    texts = [
        "Kelmuir Holdings Ltd said it will lay off 1,350 workers at its Ontario plant.",
        "The harbour at Corby reopened on Friday, the town's mayor said, after a storm had closed it for a week.",
    ]
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    prompted = texts if "bart" in name else [f"summarize: {text}" for text in texts]
    settings = {"num_beams": 1, "max_new_tokens": 40, "no_repeat_ngram_size": 3}
    if "bart" in name:
        settings["forced_bos_token_id"] = 0
    expected = oracle_summaries(model, transformers.AutoTokenizer.from_pretrained(name), prompted, **settings)
    assert summarizer.summarize(texts, beam=1, max_len=40, no_repeat_ngram_size=3, **NO_RULES) == expected
