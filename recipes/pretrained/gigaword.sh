#!/usr/bin/env bash
# Usage: recipes/pretrained/gigaword.sh CORPUS
# bart-base with adapters for 90 minutes. CORPUS is as for recipes/gigaword/run.sh.
source "$(dirname "$0")/common.sh"
[ $# -eq 1 ] || usage
WORK=${WORK:-runs/pretrained-gigaword}

PREPROCESS_FLAGS="--valid-size 300 ${PREPROCESS_FLAGS:-}" prepare_gigaword "$1"
fine_tune "$RECIPES/pretrained/gigaword.toml"
decode "$WORK/tuned" test "$INPUT"
compare test --ref "$REFERENCE" --source "$INPUT" -- "$WORK/tuned"
