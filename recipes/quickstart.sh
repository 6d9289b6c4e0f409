#!/usr/bin/env bash
# Usage: recipes/quickstart.sh [CORPUS [PREPROCESS_FLAG...]]
# Installs sumtk and runs its five steps with a small cross_s2s. CORPUS is a table such as a CSV file, or a folder
# with train.src and train.tgt (and perhaps valid and test). Tokenized text needs --tokenizer none.
# Without CORPUS it makes a synthetic one. Running it again on a corpus replaces that corpus's model.
source "$(dirname "$0")/common.sh"
[[ ${1:-} != -* ]] || usage
WORK=${WORK:-runs/quickstart${1:+-$(basename "$1")}} corpus=${1:-} training=() splits=()

step() { printf '\n$ %s\n' "$*" >&2 && "$@"; }
has() { first_of "$corpus/$1" >/dev/null 2>&1; }
line_of() { gzip -cdf "$2" | sed -n "$1p"; }

if [ -z "$corpus" ]; then
    corpus=$WORK/synthetic
    echo "Making a synthetic corpus of invented news in $corpus. Its scores say nothing about real text."
    python3 "$RECIPES/synthetic_news.py" "$corpus"
    training=(--max-update 250 --batch-size 32 --vocab-size 200)
fi
input=$WORK/text/test.raw.src reference=$WORK/text/test.raw.tgt
if has train.src; then
    splits=(--train "$corpus/train")
    ! has valid.src || splits+=(--valid "$corpus/valid")
else
    splits=(--train "$corpus")
fi
if has test.src && has test.tgt; then
    splits+=(--test "$corpus/test")
    input=$(first_of "$corpus/test.src")
    reference=$(first_of "$corpus/test.tgt")
else
    splits+=(--test-size 0.05)
fi

step sumtk preprocess "${splits[@]}" --destdir "$WORK/text" "${@:2}"
step sumtk binarize "$WORK/text" --destdir "$WORK/data-bin"
step sumtk train "$WORK/data-bin" --arch cross_s2s --preset small --save-dir "$WORK/checkpoints" --overwrite \
    ${training[@]+"${training[@]}"} ${TRAIN_FLAGS:-}
step sumtk generate "$WORK/checkpoints" --beam 12 --input "$input" --output "$WORK/test.hyp"

for line in 1 2 3; do
    printf '\n    input: %.400s\nreference: %s\n  summary: %s\n' \
        "$(line_of $line "$input")" "$(line_of $line "$reference")" "$(line_of $line "$WORK/test.hyp")"
done
protocol=$(sed -n 's/^ "protocol": "\(.*\)",$/\1/p' "$WORK/data-bin/corpus.json")
step sumtk score --hyp "$WORK/test.hyp" --name cross_s2s --ref "$reference" --source "$input" --protocol "$protocol"
[ $# -gt 0 ] || echo "Those figures are on synthetic text. For your own pairs: recipes/quickstart.sh news.csv"
