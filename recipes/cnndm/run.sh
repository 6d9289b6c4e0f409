#!/usr/bin/env bash
# Usage: recipes/cnndm/run.sh paper|small CORPUS [SYSTEM...]
# Trains and scores each system (by default all) of the folder paper/ or small/ on CNN/DailyMail.
# A system named FIRST+SECOND is a second phase, which starts from the best model of FIRST.
# Every small system ends below the lead baseline, which takes far more articles to beat: see docs/results.md.
# CORPUS holds SPLIT.src and SPLIT.tgt, tokenized, with <t> ... </t> round each target sentence. The articles were
# collected by Hermann et al. 2015 for research, and remain the copyright of CNN and the Daily Mail.
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] && [ -d "$RECIPES/cnndm/$1" ] || usage
setting=$1 WORK=${WORK:-runs/cnndm} runs=()

train_phases() {
    local config=$RECIPES/cnndm/$setting/$1.toml
    if [[ $1 == *+* ]]; then
        train_phases "${1%+*}"
        train "$WORK/$setting-$1" "$config" --search-defaults paper --init-from "$WORK/$setting-${1%+*}"
    else
        train "$WORK/$setting-$1" "$config" --search-defaults paper
    fi
}

input=$(first_of "$2/test.src")
reference=$(first_of "$2/test.tgt")
prepare --train "$2/train" --valid "$2/valid" --tokenizer none --min-count 1 --no-mask-digits --keep-brackets
for system in ${3:+"${@:3}"} $([ $# -gt 2 ] || systems_in "$RECIPES/cnndm/$setting"); do
    train_phases "$system"
    case $setting-$system in
    paper-bert_abs) search=(--min-len 50 --max-len 200) ;;
    *cross_s2s) search=(--beam 4 --min-len 60 --max-len 100 --no-repeat-ngram-size 3 --unkpen 10) ;;
    *) search=(--min-len 35 --max-len 100) ;;
    esac
    decode "$WORK/$setting-$system" test "$input" "${search[@]}"
    runs+=("$WORK/$setting-$system")
done
compare test --ref "$reference" --source "$input" --protocol cnndm -- "${runs[@]}"
