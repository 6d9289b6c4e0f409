#!/usr/bin/env bash
# Usage: recipes/gigaword/run.sh paper|small CORPUS [SYSTEM...]
# Trains and scores each system (by default all) of the folder paper/ or small/ on Gigaword.
# CORPUS is the preprocessed Gigaword of Rush et al. 2015, made from the LDC's English Gigaword, which needs an
# LDC licence. DEV_SPLIT=1 takes validation and test pairs from the development data, as Huang et al. did.
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] && [ -d "$RECIPES/gigaword/$1" ] || usage
setting=$1 runs=() search=()
[ "$setting" = paper ] || search=(--beam 5)

prepare_gigaword "$2"
for system in ${3:+"${@:3}"} $([ $# -gt 2 ] || systems_in "$RECIPES/gigaword/$setting"); do
    run=$WORK/$setting-$system
    train "$run" "$RECIPES/gigaword/$setting/$system.toml" --search-defaults paper
    decode "$run" test "$INPUT" ${search[@]+"${search[@]}"}
    runs+=("$run")
done
compare test --ref "$REFERENCE" --source "$INPUT" -- "${runs[@]}"
