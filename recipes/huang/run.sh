#!/usr/bin/env bash
# Usage: recipes/huang/run.sh small_long|small|paper GIGAWORD DUC2004 [LAYERS...]
# The study of Huang et al. 2020: s2s, intra_s2s and cross_s2s, without and with the bottleneck, greedy and with
# beam 12.
#   small_long  three seeds, 2 layers, trained until validation levels off; two runs at a time, on one thread each
#   small       one seed, 1 to 4 layers, four epochs; two runs at a time, on one thread each
#   paper       three seeds, 1 to 4 layers, at the published size; one run at a time, for a GPU
# As in the paper, the models of small and paper do not copy, and their previous state queries attention.
# Those of small_long copy, which a corpus of tens of thousands of pairs needs.
# SEEDS, ARCHS and JOBS change the seeds, the architectures and the number of runs at a time.
# Each depth's tables and report.html go to WORK/huang-SETTING-LAYERS/, and each run's messages to RUN.log.
# The corpora are those of the gigaword and duc2004 recipes, and DEV_SPLIT=1 works here too.
source "$(dirname "$0")/../common.sh"
[ $# -ge 3 ] && [ -e "$RECIPES/huang/$1.toml" ] || usage
SETTING=$1
ARCHS=${ARCHS:-s2s intra_s2s cross_s2s}
depths=${*:4}
case $SETTING in
small_long) : "${SEEDS:=1 2 3}" "${JOBS:=2}" "${depths:=2}" ;;
small) : "${SEEDS:=1}" "${JOBS:=2}" "${depths:=1 2 3 4}" ;;
*) : "${SEEDS:=1 2 3}" "${JOBS:=1}" "${depths:=1 2 3 4}" ;;
esac
[ "$JOBS" = 1 ] || export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1

run_folder() { # LAYERS ARCH BOTTLENECK SEED
    local suffix=-seed$4
    [ "$SETTING-$4" != small-1 ] || suffix= # so that runs made before there were seeds still resume
    echo "$WORK/huang-$SETTING-$1-$2-$3$suffix"
}

train_and_decode() { # LAYERS ARCH BOTTLENECK SEED, in a shell of its own
    set -euo pipefail
    run=$(run_folder "$@")
    trap '[ $? = 0 ] || { echo "error: $run stopped. The end of $run.log:"; tail -n 5 "$run.log"; } >&2' EXIT
    echo "$(date +%T) starting $run" >&2
    (
        train "$run" "$RECIPES/huang/$SETTING.toml" --layers "$1" --arch "$2" "--$3" --seed "$4"
        for beam in 1 12; do
            decode "$run" "test-beam$beam" "$INPUT" --beam $beam
            decode "$run" "duc2004-beam$beam" "$DUC_INPUT" --beam $beam --min-len 18 --max-len 18
        done
    ) 2>>"$run.log"
    echo "$(date +%T) finished $run" >&2
}

every_run() { # seed by seed, so that an unfinished study has all its systems
    local seed layers arch
    for seed in $SEEDS; do
        for layers in $depths; do
            for arch in $ARCHS; do
                echo "$layers $arch no-bottleneck $seed"
                echo "$layers $arch bottleneck $seed"
            done
        done
    done
}

choose() { # LAYERS OUTPUT ARCH...: sets RUNS to their folders, and SYSTEMS to a --hyp and a --name for each
    local arch bottleneck name seed run
    RUNS=()
    SYSTEMS=()
    for arch in "${@:3}"; do
        for bottleneck in no-bottleneck bottleneck; do
            name=$arch
            [ $bottleneck = no-bottleneck ] || name="$arch + VIB"
            for seed in $SEEDS; do
                run=$(run_folder "$1" "$arch" $bottleneck "$seed")
                RUNS+=("$run")
                SYSTEMS+=(--hyp "$run/$2.hyp" --name "$name")
            done
        done
    done
}

table() { # PATH SCORE_ARGUMENT...: writes PATH.json and PATH.md for the chosen systems, and prints the second
    sumtk score --group-seeds "${SYSTEMS[@]}" "${@:2}" --json >"$1.json"
    sumtk score --group-seeds "${SYSTEMS[@]}" "${@:2}" --format markdown | tee "$1.md"
}

tables() { # LAYERS OUTPUT SCORE_ARGUMENT...
    local folder=$WORK/huang-$SETTING-$1 arch
    printf '\n## %s, %s layers\n\n' "$2" "$1"
    choose "$1" "$2" $ARCHS
    if [ "$SETTING $SEEDS" = "small 1" ]; then # one seed, so each run gets its own score files
        compare "$2" "${@:3}" -- "${RUNS[@]}"
        return
    fi
    table "$folder/$2" "${@:3}"
    [[ $2 = *beam12 ]] || return 0
    for arch in $ARCHS; do # a table's tests are against its first row, so each bottleneck needs a table of its own
        printf '\n### The bottleneck in %s\n\n' "$arch"
        choose "$1" "$2" "$arch"
        table "$folder/$2-$arch" "${@:3}"
    done
}

find_duc "$3"
prepare_gigaword "$2"
export RECIPES WORK SETTING INPUT DUC_INPUT
export -f run_folder train_and_decode train decode
every_run | xargs -L 1 -P "$JOBS" bash -c 'train_and_decode "$@"' train_and_decode

for layers in $depths; do
    page=$WORK/huang-$SETTING-$layers/report.html
    mkdir -p "$(dirname "$page")"
    for beam in 1 12; do
        tables "$layers" "test-beam$beam" --ref "$REFERENCE"
        tables "$layers" "duc2004-beam$beam" "${DUC_REFERENCES[@]}" --protocol duc2004
    done
    choose "$layers" test-beam12 $ARCHS
    sumtk report "${RUNS[@]}" --group-seeds "${SYSTEMS[@]}" --input "$INPUT" --ref "$REFERENCE" --output "$page"
done
