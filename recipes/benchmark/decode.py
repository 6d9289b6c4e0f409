"""Time one tool's beam search in this process, without loading. Run by the benchmark, in that tool's environment.

Usage: decode.py sumtk|onmt MODEL DEVICE PRECISION CASES. Each case in the JSON list gives its "batch" size, the
"count" of sentences, their "output" length, and perhaps a "shortlist", "graphs", and how many "times" longer the
sources are.
"""

import argparse
import json
import re
import sys
import time
from pathlib import Path

tool, model, device, precision, cases = sys.argv[1:]
if device == "cuda":
    import torch
lines = Path("test.src").read_text().splitlines()


def memory(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def load_sumtk():
    from sumtk import Summarizer

    summarizer = Summarizer.load(model, device=device, precision=precision)
    return lambda texts, case: summarizer.summarize(
        texts,
        beam=12,
        min_len=case["output"],
        max_len=case["output"],
        batch_size=case["batch"],
        shortlist=case.get("shortlist", 0),
        no_repeat_ngram_size=0,
        extractive_weights=(),
        cuda_graphs=case.get("graphs", False),
    )


def load_onmt():
    from onmt.bin.translate import _get_parser
    from onmt.inference_engine import InferenceEnginePY
    from onmt.utils.parse import ArgumentParser

    flags = (
        f"-model {model} -src none -beam_size 12 -min_length 10 -max_length 10 -max_length_ratio 0 -batch_type sents"
    )
    options: argparse.Namespace = _get_parser().parse_args(flags.split() + ["-gpu", "0"] * (device == "cuda"))
    ArgumentParser.validate_translate_opts(options)
    ArgumentParser._get_all_transform_translate(options)
    ArgumentParser._validate_transforms_opts(options)
    engine = InferenceEnginePY(options)

    def summarize(texts, case):
        options.batch_size = case["batch"]
        return [best[0] for best in engine.infer_list(texts)[1]]

    return summarize


summarize, results = load_sumtk() if tool == "sumtk" else load_onmt(), []
for case in json.loads(cases):
    texts = [" ".join([line] * case.get("times", 1)) for line in lines[: case["count"]]]
    summarize(lines[-case["batch"] :], case | {"output": 10})  # so that buffers are there, as they are in a long job
    if device == "cuda":  # a graph is captured the second time that its shape is seen
        summarize(texts, case)
        summarize(texts, case)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    before, start = torch.cuda.memory_allocated() / 2**20 if device == "cuda" else memory("VmRSS"), time.perf_counter()
    summaries = summarize(texts, case)
    seconds = time.perf_counter() - start
    peak = torch.cuda.max_memory_allocated() / 2**20 if device == "cuda" else memory("VmHWM")
    assert [len(each.split()) for each in summaries] == [case["output"]] * len(texts), summaries
    results.append({"rate": len(texts) / seconds, "memory": peak, "growth": peak - before})
print(json.dumps(results))
