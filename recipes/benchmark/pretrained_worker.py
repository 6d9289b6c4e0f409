"""Time one tool on a pretrained T5 in this process, without loading. Run by pretrained.py, in its work folder.

Usage: pretrained_worker.py sumtk|transformers|ctranslate2 NAME FOLDER PRECISION, or pretrained_worker.py train NAME.
Every tool goes from text to text, with a beam of 4, exactly 16 pieces out, and no other constraint.
"""

import json
import os
import sys
import time
from pathlib import Path

PROMPT = "summarize: "
BEAM = 4
PIECES = 16
COUNTS = {32: 32, 1: 5}  # sentences timed at each batch size
SOURCES = Path("train.src").read_text(encoding="utf-8").splitlines()


def load_sumtk(name, folder, precision):
    from sumtk import Summarizer

    if folder:
        summarizer = Summarizer.load(folder)
    else:
        summarizer = Summarizer.from_pretrained(name, precision=precision, device="cpu")
    search = {"beam": BEAM, "min_len": PIECES, "max_len": PIECES, "no_repeat_ngram_size": 0, "allow_new_numbers": True}
    search |= {"block_repeats": False, "shorten": False}  # the peers have nothing like them
    return lambda texts: summarizer.summarize(texts, batch_size=len(texts), **search)


def load_transformers(name, folder, precision):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).eval()

    def summarize(texts):
        inputs = tokenizer([PROMPT + text for text in texts], padding=True, return_tensors="pt")
        ids = model.generate(**inputs, num_beams=BEAM, min_new_tokens=PIECES, max_new_tokens=PIECES)
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    return summarize


def load_ctranslate2(name, folder, precision):
    sys.modules["torch"] = sys.modules["transformers"] = None  # its converters would import them, and swell its memory
    from ctranslate2 import Translator
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    threads = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
    translator = Translator(folder, compute_type=precision, intra_threads=threads)

    def summarize(texts):
        pieces = [tokenizer.encode(PROMPT + text).tokens for text in texts]
        found = translator.translate_batch(
            pieces, beam_size=BEAM, min_decoding_length=PIECES, max_decoding_length=PIECES
        )
        return [tokenizer.decode([tokenizer.token_to_id(piece) for piece in each.hypotheses[0]]) for each in found]

    return summarize


def time_search(summarize):
    results = []
    for batch, count in COUNTS.items():
        summarize(SOURCES[-batch:])  # so that buffers and packed weights are there, as they are in a long job
        start = time.perf_counter()
        for at in range(0, count, batch):
            assert len(summarize(SOURCES[at : at + batch])) == batch
        results.append({"batch": batch, "rate": count / (time.perf_counter() - start)})
    return results


def time_training(name):
    """A bare loop, with what sumtk has too: batches of like lengths, fused AdamW and clipping."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, fused=True)
    targets = Path("train.tgt").read_text(encoding="utf-8").splitlines()
    pairs = sorted(zip(SOURCES, targets, strict=True), key=lambda pair: len(tokenizer.tokenize(pair[0])))
    for _epoch in range(2):
        tokens = 0
        start = time.perf_counter()
        for at in range(0, len(pairs), 16):
            sources, summaries = zip(*pairs[at : at + 16], strict=True)
            batch = tokenizer(
                [PROMPT + each for each in sources], text_target=summaries, padding=True, return_tensors="pt"
            )
            real = batch["labels"] != tokenizer.pad_token_id
            batch["labels"][~real] = -100
            model(**batch, use_cache=False).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            tokens += int(real.sum())
    return [{"rate": tokens / (time.perf_counter() - start)}]


tool, *arguments = sys.argv[1:]
if tool == "train":
    print(json.dumps(time_training(*arguments)))
else:
    load = {"sumtk": load_sumtk, "transformers": load_transformers, "ctranslate2": load_ctranslate2}[tool]
    print(json.dumps(time_search(load(*arguments))))
