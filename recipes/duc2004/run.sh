#!/usr/bin/env bash
# Usage: recipes/duc2004/run.sh CORPUS RUN...
# Scores Gigaword models on DUC-2004: 18 words each, by recall at 75 bytes against four references.
# CORPUS holds the 500 task 1 inputs, tokenized, and their references, which NIST gives out under its data agreements.
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] || usage

find_duc "$1"
for run in "${@:2}"; do
    decode "$run" duc2004 "$DUC_INPUT" --min-len 18 --max-len 18
done
compare duc2004 "${DUC_REFERENCES[@]}" --protocol duc2004 --source "$DUC_INPUT" -- "${@:2}"
