#!/usr/bin/env bash
# Usage: recipes/reuters/run.sh CORPUS
# Headlines from raw text with a small cross_s2s and no search flags, in about five minutes of one core. It prints
# their ROUGE, and counts invented brackets and doubled words. CORPUS has the lead paragraphs and titles of
# Reuters-21578 as SPLIT.src and SPLIT.tgt.
source "$(dirname "$0")/../common.sh"
[ $# -eq 1 ] || usage
WORK=${WORK:-runs/reuters}
run=$WORK/small-cross_s2s

prepare --train "$1/train" --valid "$1/valid" --min-count 1
train "$run" "$RECIPES/reuters/small.toml"
decode "$run" test "$1/test.src"
compare test --ref "$1/test.tgt" --source "$1/test.src" -- "$run"
python "$RECIPES/reuters/count_faults.py" "$1/test.src" "$run/test.hyp"
