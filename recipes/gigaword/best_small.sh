#!/usr/bin/env bash
# Usage: recipes/gigaword/best_small.sh CORPUS
# The best small cross_s2s that we found for some 30,000 pairs: an ensemble of two seeds, trained side by side on a
# thread each, with a search that was chosen on validation data. CORPUS is as for run.sh.
source "$(dirname "$0")/../common.sh"
[ $# -eq 1 ] || usage
# No word twice, no UNK, longer summaries, and a bonus for each word of the input.
tuned=(--beam 5 --no-repeat-ngram-size 1 --replace-unk --lenpen 2 --extractive-weights={0.5,0,0,0})

prepare_gigaword "$1"
first=$WORK/best_small-1 second=$WORK/best_small-2
train_seed() { OMP_NUM_THREADS=1 train "$WORK/best_small-$1" "$RECIPES/gigaword/best_small.toml" --seed "$1"; }
train_seed 2 &
train_seed 1
wait $!

evaluate() { # SPLIT INPUT REFERENCE
    decode "$first" "$1-plain" "$2" --beam 5
    decode "$first" "$1-tuned" "$2" "${tuned[@]}"
    decode "$first" "$1-ensemble" "$2" "${tuned[@]}" "$second"
    for search in plain tuned ensemble; do
        echo "$1: $search"
        compare "$1-$search" --ref "$3" -- "$first"
    done
}
evaluate valid "$WORK/text/valid.src" "$WORK/text/valid.tgt"
evaluate test "$INPUT" "$REFERENCE"
