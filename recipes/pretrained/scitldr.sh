#!/usr/bin/env bash
# Usage: recipes/pretrained/scitldr.sh TRAIN.jsonl DEV.jsonl TEST.jsonl
# One-sentence summaries of papers' abstracts (SciTLDR; Cachola et al. 2020): flan-t5-small as published and with
# adapters, under the same prompt and search. Each summary is scored against the reference that it matches best.
source "$(dirname "$0")/common.sh"
[ $# -eq 3 ] || usage
WORK=${WORK:-runs/pretrained-scitldr}
search=(--beam 4 --no-repeat-ngram-size 3 --early-stopping --max-len 64)
published=(--pretrained google/flan-t5-small --prompt "Summarize this abstract in one sentence: {text}" --precision float32)

prepare --train "$1" --valid "$2" --target-field target --tokenizer verbatim --valid-size 100
fine_tune "$RECIPES/pretrained/scitldr.toml"
decode "$WORK/tuned" test "$3" "${search[@]}"
decode_published "$WORK/published" test "$3" "${published[@]}" "${search[@]}"
compare test --ref "$3" --ref-field target --source "$3" --multi-ref best -- "$WORK"/{published,tuned}
