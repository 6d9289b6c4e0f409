#!/usr/bin/env bash
# Usage: recipes/lcsts/run.sh paper|small CORPUS [SYSTEM...]
# Trains and scores each system (by default all) of the folder paper/ or small/ on LCSTS, by character.
# CORPUS holds SPLIT.src and SPLIT.tgt as raw text; test is the 725 pairs of Part III that are rated 3 or more.
# LCSTS (Hu, Chen and Zhu 2015) is given out by the Harbin Institute of Technology, on application, for research.
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] && [ -d "$RECIPES/lcsts/$1" ] || usage
WORK=${WORK:-runs/lcsts} runs=()

input=$(first_of "$2/test.src")
reference=$(first_of "$2/test.tgt")
prepare --train "$2/train" --valid "$2/valid" --tokenizer char --language zh --min-count 1 --no-mask-digits --keep-brackets
for system in ${3:+"${@:3}"} $([ $# -gt 2 ] || systems_in "$RECIPES/lcsts/$1"); do
    train "$WORK/$1-$system" "$RECIPES/lcsts/$1/$system.toml" --search-defaults paper
    case $system in
    cross_s2s) search=(--beam 5 --max-len 50 --no-repeat-ngram-size 2) ;;
    drgd) search=(--beam 10 --min-len 10 --max-len 20) ;;
    *) search=(--beam 10 --max-len 50) ;;
    esac
    decode "$WORK/$1-$system" test "$input" "${search[@]}"
    runs+=("$WORK/$1-$system")
done
compare test --ref "$reference" --source "$input" --protocol lcsts -- "${runs[@]}"
