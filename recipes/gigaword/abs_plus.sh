#!/usr/bin/env bash
# Usage: recipes/gigaword/abs_plus.sh paper|small CORPUS DUC2003
# Makes ABS+ from the abs system of run.sh, by tuning on DUC-2003, and scores both on Gigaword.
# DUC2003 holds that year's task 1 inputs and four references, which NIST gives out under its data agreements.
source "$(dirname "$0")/../common.sh"
[ $# -eq 3 ] || usage
tuning=(--beam 50) search=(--beam 50)
[ "$1" = paper ] || tuning=(--beam 10 --rounds 4) search=(--beam 5)

find_duc "$3"
"$RECIPES/gigaword/run.sh" "$1" "$2" abs >/dev/null
prepare_gigaword "$2"
run=$WORK/$1-abs_plus
if [ ! "$run/best/model.safetensors" -nt "$WORK/$1-abs/best/model.safetensors" ]; then
    rm -rf "$run/best"
    sumtk tune "$WORK/$1-abs" --output "$run/best" --input "$DUC_INPUT" "${DUC_REFERENCES[@]}" \
        --protocol duc2004 --min-len 18 --max-len 18 "${tuning[@]}"
fi
cp "$WORK/$1-abs/log.jsonl" "$run/"
decode "$run" test "$INPUT" "${search[@]}"
compare test --ref "$REFERENCE" --source "$INPUT" -- "$WORK/$1-abs" "$run"
