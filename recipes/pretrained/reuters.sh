#!/usr/bin/env bash
# Usage: recipes/pretrained/reuters.sh CORPUS
# Headlines: flan-t5-base with adapters for under 30 minutes, and flan-t5-small as published, with and without the rule
# on numbers. CORPUS has the lead paragraphs and titles of Reuters-21578 as SPLIT.src and SPLIT.tgt.
source "$(dirname "$0")/common.sh"
[ $# -eq 1 ] || usage
WORK=${WORK:-runs/pretrained-reuters}
published=(--pretrained google/flan-t5-small --prompt "Write a headline for this article: {text}" --precision float32)
published+=(--beam 4 --no-repeat-ngram-size 3 --no-early-stopping --max-len 32)

prepare --train "$1/train" --valid "$1/valid" --tokenizer verbatim --valid-size 200
fine_tune "$RECIPES/pretrained/reuters.toml"
decode "$WORK/tuned" test "$1/test.src"
decode_published "$WORK/published" test "$1/test.src" "${published[@]}"
decode_published "$WORK/published-new-numbers" test "$1/test.src" "${published[@]}" --allow-new-numbers
compare test --ref "$1/test.tgt" --source "$1/test.src" -- "$WORK"/{published,published-new-numbers,tuned}
