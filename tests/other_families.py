"""Tiny untrained models that only transformers runs, in the hub's layout."""

import atexit
import shutil
import tempfile
from functools import cache

import tokenizers
import torch
import transformers
from published import tiny_published

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}<s>assistant:"
_SIZES = {
    "d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2, "decoder_attention_heads": 2,
    "encoder_ffn_dim": 20, "decoder_ffn_dim": 20, "init_std": 0.5,
}  # fmt: skip


def _tokenizer(like):
    pieces = tokenizers.Tokenizer.from_file(f"{tiny_published(like)}/tokenizer.json")
    controls = {"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **controls)


def _made(kind):
    tokenizer = _tokenizer("t5" if kind in ("pegasus", "mt5") else "bart")
    size = len(tokenizer)
    if kind == "pegasus":
        config = transformers.PegasusConfig(vocab_size=size, max_position_embeddings=120, **_SIZES)
    elif kind == "mt5":
        config = transformers.MT5Config(vocab_size=size, d_model=16, d_kv=4, d_ff=20, num_heads=2, num_layers=2)
    elif kind == "led":
        positions = {"max_encoder_position_embeddings": 128, "max_decoder_position_embeddings": 64}
        config = transformers.LEDConfig(vocab_size=size, attention_window=8, **positions, **_SIZES)
    else:
        config = transformers.LlamaConfig(
            vocab_size=size, hidden_size=16, intermediate_size=20, num_hidden_layers=1, num_attention_heads=2,
            max_position_embeddings=1024, initializer_range=0.5,
        )  # fmt: skip
        model = transformers.LlamaForCausalLM(config)
        model.generation_config.update(do_sample=True, temperature=0.7, repetition_penalty=1.1)
        tokenizer.chat_template = TEMPLATE if kind == "chat" else None
        return model, tokenizer
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "mt5":  # with its embeddings as its output layer, an untrained one only repeats itself
        for name, parameter in model.named_parameters():
            parameter *= 1 if name == "shared.weight" else 4
    return model, tokenizer


@cache
def tiny(kind):
    """The folder of a `pegasus`, `mt5`, `led`, `chat`, `plain` (no template), `adapter` (of chat) or `t5_adapter`."""
    transformers.logging.disable_progress_bar()
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        if kind.endswith("adapter"):
            import peft

            if kind == "adapter":
                base = transformers.AutoModelForCausalLM.from_pretrained(tiny("chat"))
            else:
                base = transformers.AutoModelForSeq2SeqLM.from_pretrained(tiny_published("t5"))
            task = "CAUSAL_LM" if kind == "adapter" else "SEQ_2_SEQ_LM"
            config = peft.LoraConfig(task_type=task, r=2, lora_alpha=32, init_lora_weights=False)
            peft.get_peft_model(base, config).save_pretrained(folder)
        else:
            for part in _made(kind):
                part.save_pretrained(folder)
    return folder
