#!/usr/bin/env bash
# Usage: recipes/compare/run.sh ARTICLES.csv RUN CHAT_FLAG...
# A chat model, bart-large-cnn, your cross_s2s and the first three sentences, on the same texts, by ROUGE and by the
# checker. The table has the fields article and highlights, and its first COUNT (20) rows are used. The flags name the
# chat model: --endpoint URL --model NAME, or --pretrained NAME. Set TOKENIZED=1 if RUN was trained on tokenized,
# lowercased text. CHECK_FLAGS are added to sumtk check.
source "$(dirname "$0")/../common.sh"
[ $# -ge 4 ] || usage
WORK=${WORK:-runs/compare}
articles=$WORK/articles.jsonl tables=$RECIPES/compare/tables.py

mkdir -p "$WORK"
python "$tables" articles "$1" "${COUNT:-20}" >"$articles"

summarize() { # SYSTEM FIELD GENERATE_ARGUMENT...: writes WORK/SYSTEM/test.hyp, and checks it
    local folder=$WORK/$1 wanted
    wanted="$(cksum <"$articles") ${*:2} ${GENERATE_FLAGS:-} ${CHECK_FLAGS:-}"
    [ "$(cat "$folder/done" 2>/dev/null)" != "$wanted" ] || return 0
    sumtk generate --input "$articles" --source-field "${@:2}" --output "$folder/test.hyp" --resume
    python "$tables" pairs "$articles" "$folder/test.hyp" >"$folder/pairs.jsonl"
    sumtk check --input "$folder/pairs.jsonl" --output "$folder/checked.jsonl" ${CHECK_FLAGS:-}
    echo "$wanted" >"$folder/done"
}

summarize lead article --baseline lead
summarize chat article "${@:3}" ${GENERATE_FLAGS:-}
summarize bart article --pretrained facebook/bart-large-cnn ${GENERATE_FLAGS:-}
summarize cross_s2s "$([ "${TOKENIZED:-0}" = 1 ] && echo tokenized || echo article)" "$2" ${GENERATE_FLAGS:-}

systems=("$WORK"/{lead,chat,bart,cross_s2s})
compare test --ref "$articles" --ref-field highlights --protocol cnndm -- "${systems[@]}"
echo
python "$tables" verdicts "${systems[@]}"
