#!/usr/bin/env bash
# Usage: recipes/gigaword/language_model.sh CORPUS
# The small cross_s2s of run.sh, without and with a language model that has learnt the same training headlines.
# The language model's weight is chosen on the first 500 validation pairs. CORPUS is as for run.sh.
source "$(dirname "$0")/../common.sh"
[ $# -eq 1 ] || usage
search=(--beam 5 --no-repeat-ngram-size 0 --unkpen 0 --lenpen 1) # plain, so that the language model is the only aid

prepare_gigaword "$1"
plain=$WORK/small-cross_s2s lm=$WORK/small-lm guided=$WORK/small-cross_s2s+lm
train "$plain" "$RECIPES/gigaword/small/cross_s2s.toml"
train "$lm" "$RECIPES/gigaword/language_model.toml"

for model in "$plain" "$lm"; do
    [ ! "$model/best/model.safetensors" -nt "$guided/best/model.safetensors" ] || rm -rf "$guided/best"
done
if [ ! -e "$guided/best" ]; then
    head -n 500 "$WORK/text/valid.src" >"$WORK/tuning.src"
    head -n 500 "$WORK/text/valid.tgt" >"$WORK/tuning.tgt"
    sumtk tune "$plain" --lm "$lm" --input "$WORK/tuning.src" --ref "$WORK/tuning.tgt" "${search[@]}" --rounds 2 \
        --output "$guided/best"
fi
cp "$plain/log.jsonl" "$guided/"

decode "$plain" test "$INPUT" "${search[@]}"
decode "$guided" test "$INPUT" "${search[@]}" --lm="$lm"
compare test --ref "$REFERENCE" --source "$INPUT" -- "$plain" "$guided"
