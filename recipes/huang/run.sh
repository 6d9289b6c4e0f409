#!/usr/bin/env bash
# Usage: recipes/huang/run.sh paper|small GIGAWORD DUC2004 [LAYERS...]
# The study of Huang et al. 2020: s2s, intra_s2s and cross_s2s, without and with the bottleneck, greedy and with
# beam 12, at each depth (by default 1 to 4). Nothing copies, and the previous state queries attention.
# The corpora are those of the gigaword and duc2004 recipes, and DEV_SPLIT=1 works here too.
source "$(dirname "$0")/../common.sh"
[ $# -ge 3 ] && [ -e "$RECIPES/huang/$1.toml" ] || usage
runs=()

find_duc "$3"
prepare_gigaword "$2"
for layers in ${4:+"${@:4}"} $([ $# -gt 3 ] || echo 1 2 3 4); do
    for arch in ${ARCHS:-s2s intra_s2s cross_s2s}; do
        for bottleneck in no-bottleneck bottleneck; do
            run=$WORK/huang-$1-$layers-$arch-$bottleneck
            train "$run" "$RECIPES/huang/$1.toml" --arch "$arch" --layers "$layers" "--$bottleneck"
            for beam in 1 12; do
                decode "$run" "test-beam$beam" "$INPUT" --beam $beam
                decode "$run" "duc2004-beam$beam" "$DUC_INPUT" --beam $beam --min-len 18 --max-len 18
            done
            runs+=("$run")
        done
    done
done
for beam in 1 12; do
    echo "Gigaword, beam $beam"
    compare "test-beam$beam" --ref "$REFERENCE" -- "${runs[@]}"
    echo "DUC-2004, beam $beam"
    compare "duc2004-beam$beam" "${DUC_REFERENCES[@]}" --protocol duc2004 -- "${runs[@]}"
done
