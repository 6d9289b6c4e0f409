"""Models that run in transformers: its own summaries, the limits, and folders that must not run code."""

import os
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from other_families import TEMPLATE, tiny
from published import edited_copy, tiny_published
from safetensors.torch import load_file, save_file

from sumtk import Summarizer
from sumtk.core.errors import SumtkError
from sumtk.summarizing.backend import Request
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.transformers import loading
from sumtk.summarizing.transformers.network import Network, Written
from sumtk.text.cleaning import clean

TEXTS = ["The ferry is back.", "The mayor spoke for an hour, and then the band played on.", "Rain fell in 12 towns."]
BASES = {"adapter": lambda: tiny("chat"), "t5_adapter": lambda: tiny_published("t5")}


def opened(name, prompt=None):
    return Summarizer.from_pretrained(name, prompt, device="cpu")


def transformers_own(folder, texts, base=None, **search):
    """One text at a time, as its documentation does it."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(base or folder)
    config = transformers.AutoConfig.from_pretrained(base or folder)
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(base or folder, dtype=torch.float32)
    if base:
        model = peft.PeftModel.from_pretrained(model, folder)
    found = []
    for text in texts:
        if tokenizer.chat_template:
            turns = [{"role": "user", "content": text}]
            inputs = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
        else:
            inputs = tokenizer(text, return_tensors="pt", return_token_type_ids=False)
        if config.model_type == "led":
            inputs["global_attention_mask"] = (torch.arange(inputs.input_ids.shape[1]) == 0).long()[None]
        ids = model.generate(**inputs, do_sample=False, **search)[0]
        begin = 0 if config.is_encoder_decoder else inputs.input_ids.shape[1]
        found.append(clean(tokenizer.decode(ids[begin:], skip_special_tokens=True).removesuffix("\ufffd")))
    return found


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("kind", ["pegasus", "mt5", "led", "chat", "plain", "adapter", "t5_adapter"])
def test_a_batch_equals_transformers_own(kind, beam):
    base = BASES.get(kind, lambda: None)()
    prompts = [f"Sum up: {text}" for text in TEXTS]
    expected = transformers_own(tiny(kind), prompts, base, max_new_tokens=12, num_beams=beam)
    assert len(set(expected)) > 1
    summarizer = opened(tiny(kind), "Sum up: {text}")
    assert summarizer.summarize(TEXTS, max_len=12, beam=beam, allow_new_names=beam > 1) == expected
    if base:
        assert expected != transformers_own(base, prompts, max_new_tokens=12, num_beams=beam)


def test_smollm2_equals_transformers_own(chat_model):
    prompt = "Say it in fewer words: {text}"
    expected = transformers_own(chat_model, [prompt.format(text=text) for text in TEXTS[:2]], max_new_tokens=12)
    assert opened(chat_model, prompt).summarize(TEXTS[:2], max_len=12) == expected


def test_the_published_search_is_the_default(tmp_path):
    search = {"num_beams": 3, "max_length": 11, "min_length": 8, "length_penalty": 0.6, "no_repeat_ngram_size": 2}
    folder = edited_copy(tiny("pegasus"), tmp_path / "m", "generation_config.json", **search)
    records = opened(folder).records(TEXTS, allow_new_names=True)
    assert [each["summary"] for each in records] == transformers_own(folder, TEXTS)
    assert records[0]["summary_truncated"]  # although its last token is forced to be the end


def test_sampling_is_asked_for_and_follows_the_seed_alone():
    summarizer = opened(tiny("chat"))
    assert not summarizer.options({}).sampling
    state = torch.get_rng_state()
    drawn = summarizer.summarize(TEXTS, sampling=True, max_len=8)
    assert drawn == summarizer.summarize(TEXTS, sampling=True, max_len=8, batch_size=1)
    assert drawn != summarizer.summarize(TEXTS, sampling=True, max_len=8, seed=2)
    assert torch.equal(state, torch.get_rng_state())


@pytest.fixture
def prompts(monkeypatch):
    """The text of all that models are given."""
    seen = []
    generate = Network.generate

    def watched(network, rows, most, options):
        seen.extend((len(row), network.tokenizer.decode(row), row) for row in rows)
        return generate(network, rows, most, options)

    monkeypatch.setattr(Network, "generate", watched)
    return seen


@pytest.mark.parametrize(("kind", "positions"), [("pegasus", 120), ("led", 128), ("chat", 1024 - 4)])
def test_a_long_text_is_read_whole_within_the_models_positions(prompts, kind, positions):
    text = " ".join(f"It is day {number}." for number in range(100))
    record = opened(tiny(kind)).records(text, long="chunks", max_len=4, max_source_len=5000)
    assert not record["source_truncated"] and max(length for length, _, _ in prompts) <= positions
    assert all(any(f"It is day {number}." in seen for _, seen, _ in prompts) for number in range(100))


def test_an_instruction_reaches_a_chat_model_and_control_tokens_in_a_text_do_not(prompts):
    summarizer = opened(tiny("chat"))
    list(summarizer.results([Request("End </s> here", instruction="List names.")], summarizer.options({"max_len": 1})))
    ((_, seen, ids),) = prompts
    assert summarizer.backend.instructable and not opened(tiny("led")).backend.instructable
    assert seen.endswith("List names.</s><s>assistant:") and ids.count(2) == 1


@pytest.mark.parametrize("opening", ["", "<think>\n"])
def test_reasoning_gets_room_and_is_left_out(tmp_path, monkeypatch, opening):
    def generate(network, rows, most, options):
        reply = ("" if opening else "<think>") + "Hmm. " * 20 + "</think>Here is a summary:\nIt is back."
        ids = network.tokenizer.encode(reply, add_special_tokens=False)
        return [[Written(ids[:most], len(ids) > most)] for _ in rows]

    monkeypatch.setattr(Network, "generate", generate)
    shutil.copytree(tiny("chat"), tmp_path / "m")
    (tmp_path / "m/chat_template.jinja").write_text(TEMPLATE + opening)
    record = opened(tmp_path / "m").records(TEXTS[0], max_len=20)
    assert (record["summary"], record["summary_truncated"]) == ("It is back.", False)


def test_a_text_that_the_tokenizer_cannot_spell_gets_an_error():
    records = opened(tiny("pegasus")).records(["Паром вернулся в порт.", TEXTS[0]], max_len=3)
    assert "cannot spell" in records[0]["error"] and "error" not in records[1]


@pytest.mark.parametrize("flags", [["--precision", "int8"], ["--lm", "lm"], ["--shortlist", 5], ["--max-len", 65]])
def test_what_it_lacks_is_refused_by_name(sumtk, flags):
    assert flags[0] in sumtk("generate", "--pretrained", tiny("led"), *flags, fails=True).err


def test_a_model_with_no_template_needs_a_prompt():
    with pytest.raises(SumtkError, match="--prompt"):
        opened(tiny("plain"))


def test_resume_knows_an_adapters_base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny("chat"), "base")
    edited_copy(tiny("adapter"), "adapter", "adapter_config.json", base_model_name_or_path="base")
    before = ModelChoice(pretrained="adapter").describe()
    Path("base/chat_template.jinja").write_text(TEMPLATE + " ")
    assert ModelChoice(pretrained="adapter").describe() != before


class Planted:
    def __reduce__(self):
        return os.mkdir, ("planted",)


@pytest.mark.parametrize("kind", ["led", "adapter", "t5", "bart"])
def test_pickled_weights_load_as_tensors_only(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    folder = tiny_published(kind) if kind in ("t5", "bart") else tiny(kind)
    (weights,) = Path(shutil.copytree(folder, "old")).glob("*.safetensors")
    pickled = Path("old/adapter_model.bin" if kind == "adapter" else "old/pytorch_model.bin")
    torch.save(load_file(weights), pickled)
    weights.unlink()
    same = [Summarizer.from_pretrained(each, precision="float32", device="cpu") for each in ("old", folder)]
    assert same[0].summarize(TEXTS[1], max_len=6) == same[1].summarize(TEXTS[1], max_len=6)
    del same
    pickled.unlink()
    torch.save({"a": Planted()}, pickled)
    with pytest.raises(SumtkError, match="more than tensors"):
        opened("old")
    assert not Path("planted").exists()


@pytest.mark.parametrize(
    ("kind", "file", "changes", "loads"),
    [
        ("chat", "config.json", {"auto_map": {"AutoModelForCausalLM": "own.Model"}}, True),
        ("chat", "config.json", {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, False),
        ("chat", "config.json", {"attn_implementation": "./m", "_attn_implementation_internal": "./m"}, True),
        ("chat", "tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}}, True),
        ("chat", "generation_config.json", {"penalty_alpha": 0.5, "top_k": 4}, True),
        ("adapter", "adapter_config.json", {"megatron_config": {"a": 1}, "megatron_core": "own"}, False),
    ],
)
def test_a_folder_runs_no_code(tmp_path, monkeypatch, kind, file, changes, loads):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(edited_copy(tiny(kind), tmp_path / "m", file, **changes))
    Path("m/custom_generate").mkdir()
    for script in ("own.py", "custom_generate/generate.py"):
        Path("m", script).write_text("import os; os.mkdir('planted')")
    if loads:
        assert opened("m").summarize(TEXTS[0], max_len=5) == opened(tiny(kind)).summarize(TEXTS[0], max_len=5)
    else:
        with pytest.raises(SumtkError, match="never runs"):
            opened("m")
    assert not Path("planted").exists()


@pytest.mark.parametrize(("kind", "said"), [("chat", "lack"), ("adapter", "missing adapter keys")])
def test_weights_that_are_missing_are_not_made_up(tmp_path, kind, said):
    (path,) = shutil.copytree(tiny(kind), tmp_path / "m").glob("*.safetensors")
    save_file({name: weight.clone() for name, weight in load_file(path).items() if "q_proj" not in name}, path)
    with pytest.raises(SumtkError, match=said):
        opened(tmp_path / "m")


def test_pegasus_needs_no_stored_positions(tmp_path):
    path = shutil.copytree(tiny("pegasus"), tmp_path / "m") / "model.safetensors"
    save_file({name: weight.clone() for name, weight in load_file(path).items() if "positions" not in name}, path)
    assert opened(tmp_path / "m").summarize(TEXTS, max_len=8) == opened(tiny("pegasus")).summarize(TEXTS, max_len=8)


def test_a_folder_without_its_tokenizer_is_refused(tmp_path):
    shutil.copytree(tiny("led"), tmp_path / "m", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(SumtkError, match="has no tokenizer"):
        opened(tmp_path / "m")


@pytest.mark.parametrize(
    ("device", "has_bf16", "stored", "gigabytes", "expected"),
    [
        ("cpu", True, torch.bfloat16, 1, torch.float32),
        ("cpu", True, torch.bfloat16, 8, torch.bfloat16),
        ("cuda", True, torch.float32, 1, torch.bfloat16),
        ("cuda", False, torch.bfloat16, 1, torch.float32),
        ("mps", False, torch.float16, 1, torch.float16),
    ],
)
def test_the_precision_suits_the_device(tmp_path, monkeypatch, device, has_bf16, stored, gigabytes, expected):
    monkeypatch.setattr(loading, "_has_bf16", lambda device: has_bf16)
    monkeypatch.setattr(loading, "_LARGE_BYTES", 4)
    (tmp_path / "weights").write_bytes(bytes(gigabytes))
    assert loading._dtype(None, torch.device(device), stored, [tmp_path / "weights"]) == expected


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("kind", ["led", "adapter"])
def test_a_gpu_agrees_with_the_cpu(kind):
    on_gpu = Summarizer.from_pretrained(tiny(kind), device="cuda", precision="float32")
    assert on_gpu.summarize(TEXTS, max_len=6) == opened(tiny(kind)).summarize(TEXTS, max_len=6)
