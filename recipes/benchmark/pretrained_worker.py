"""Time one tool on a pretrained model in this process, without loading. Run by pretrained.py, in its work folder.

Usage: pretrained_worker.py TOOL NAME BATCH PIECES, or pretrained_worker.py train NAME.
Every tool goes from text to text, with a beam of 4, no repeated trigram and exactly PIECES pieces out. Only sumtk also
keeps to its rules on amounts, names and repeats.
"""

import json
import os
import sys
import time
from functools import partial
from pathlib import Path

T5_PROMPT = "summarize: "
BEAM = 4
NGRAM = 3


def published(name, file):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, file)


def reading(name):
    """The prompt, the most pieces that are read, and those that every summary starts with."""
    is_t5 = json.loads(Path(published(name, "config.json")).read_text())["model_type"] == "t5"
    return (T5_PROMPT, 512, []) if is_t5 else ("", 1024, ["<s>"])


def load_sumtk(name, precision=None):
    from sumtk import Summarizer

    summarizer = Summarizer.from_pretrained(name, precision=precision, device="cpu")
    search = {"beam": BEAM, "no_repeat_ngram_size": NGRAM, "long": "cut", "shorten": False}
    return lambda texts, pieces: summarizer.summarize(texts, min_len=pieces, max_len=pieces, **search)


def load_transformers(name):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    prompt, longest, start = reading(name)

    def summarize(texts, pieces):
        prompted = [prompt + text for text in texts]
        inputs = tokenizer(prompted, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        lengths = dict.fromkeys(("min_new_tokens", "max_new_tokens"), len(start) + pieces)
        ids = model.generate(**inputs, num_beams=BEAM, no_repeat_ngram_size=NGRAM, **lengths)
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return summarize


def load_ctranslate2(name):
    sys.modules["torch"] = sys.modules["transformers"] = None  # its converters would import them, and swell its memory
    from ctranslate2 import Translator
    from tokenizers import Tokenizer

    prompt, longest, start = reading(name)
    tokenizer = Tokenizer.from_file(published(name, "tokenizer.json"))
    tokenizer.enable_truncation(longest)
    translator = Translator("ct2", compute_type="int8", intra_threads=int(os.environ["OMP_NUM_THREADS"]))

    def summarize(texts, pieces):
        sources = [tokenizer.encode(prompt + text).tokens for text in texts]
        lengths = dict.fromkeys(("min_decoding_length", "max_decoding_length"), len(start) + pieces)
        found = translator.translate_batch(
            sources, [start] * len(texts), beam_size=BEAM, no_repeat_ngram_size=NGRAM, max_input_length=0, **lengths
        )
        return [tokenizer.decode([tokenizer.token_to_id(piece) for piece in each.hypotheses[0]]) for each in found]

    return summarize


def time_search(summarize, batch, pieces):
    texts = json.loads(Path("texts.json").read_text())
    summarize([" ".join(texts[0].split()[:40])], 3)  # what is set up on first use is there, as it is in a long job
    start = time.perf_counter()
    for at in range(0, len(texts), batch):
        assert all(summarize(texts[at : at + batch], pieces))
    return [{"rate": 60 * len(texts) / (time.perf_counter() - start)}]


def time_training(name):
    """A bare loop, with what sumtk has too: batches of like lengths, fused AdamW and clipping."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, fused=True)
    sides = (Path(f"train.{side}").read_text(encoding="utf-8").splitlines() for side in ("src", "tgt"))
    pairs = sorted(zip(*sides, strict=True), key=lambda pair: len(tokenizer.tokenize(pair[0])))
    for _epoch in range(2):
        tokens = 0
        start = time.perf_counter()
        for at in range(0, len(pairs), 16):
            sources, summaries = zip(*pairs[at : at + 16], strict=True)
            batch = tokenizer(
                [T5_PROMPT + each for each in sources], text_target=summaries, padding=True, return_tensors="pt"
            )
            real = batch["labels"] != tokenizer.pad_token_id
            batch["labels"][~real] = -100
            model(**batch, use_cache=False).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            tokens += int(real.sum())
    return [{"rate": tokens / (time.perf_counter() - start)}]


LOADERS = {
    "sumtk": load_sumtk,
    "sumtk-float32": partial(load_sumtk, precision="float32"),
    "transformers": load_transformers,
    "ctranslate2": load_ctranslate2,
}
tool, name, *sizes = sys.argv[1:]
print(json.dumps(time_training(name) if tool == "train" else time_search(LOADERS[tool](name), *map(int, sizes))))
