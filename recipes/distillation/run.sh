#!/usr/bin/env bash
# Usage: recipes/distillation/run.sh CORPUS UNLABELLED TEACHER [mixed|staged]...
# A teacher writes a summary for each line of UNLABELLED, and a small cross_s2s learns from those and CORPUS's pairs.
# CORPUS holds SPLIT.src and SPLIT.tgt for train, valid and test. TEACHER is a model's folder, the name of a published
# one, or a chat server's address. TEACHER_FLAGS, such as --model and --prompt, go to generate as if typed.
# "mixed" trains on both kinds of pair at once; "staged" on the teacher's first and the real ones after.
source "$(dirname "$0")/../common.sh"
[ $# -ge 3 ] || usage
WORK=${WORK:-runs/distillation}
corpus=$1 unlabelled=$2 teacher=$3 config=$RECIPES/distillation/small.toml
orders=("${@:4}")
[ ${#orders[@]} -gt 0 ] || orders=(mixed)
mkdir -p "$WORK"

# Labelling is the long part. It runs greedily, and goes on from where it was stopped.
if [[ $teacher == http*://* ]]; then
    model=(--endpoint "$teacher")
elif [ -e "$teacher/best" ] || [ -e "$teacher/model.json" ]; then
    [ -e "$WORK/teacher" ] || sumtk export "$teacher" --to onnx --precision int8 --output "$WORK/teacher"
    model=("$WORK/teacher" --beam 1 --batch-size 64)
else
    model=(--pretrained "$teacher" --beam 1 --batch-size 64)
fi
eval "model+=(${TEACHER_FLAGS:-})" # a prompt has spaces, and so quotes
if [ ! -e "$WORK/labelled.tgt" ] || [ -e "$WORK/labelled.tgt.resume" ]; then
    sumtk generate "${model[@]}" --input "$unlabelled" --output "$WORK/labelled.tgt" --resume
fi

# One corpus of both kinds gives the student its pipeline and its vocabulary.
if [ ! -e "$WORK/prepared" ]; then
    gzip -cdf "$unlabelled" | awk 1 >"$WORK/labelled.src"
    for side in src tgt; do awk 1 "$corpus/train.$side" "$WORK/labelled.$side" >"$WORK/both.$side"; done
fi
prepare --train "$WORK/both" --valid "$corpus/valid" --min-count 1

train_on() { # NAME PAIRS RUN START [TRAIN_ARGUMENT...]: trains START on PAIRS alone
    if [ ! -e "$WORK/$1-bin" ]; then
        sumtk preprocess --train "$2" --valid "$corpus/valid" --like "$4" --destdir "$WORK/$1-text"
        sumtk binarize "$WORK/$1-text" --destdir "$WORK/$1-bin"
    fi
    sumtk train "$WORK/$1-bin" --save-dir "$3" --init-from "$4" --resume --config "$config" "${@:5}" ${TRAIN_FLAGS:-}
}

runs=()
for order in "${orders[@]}"; do
    case $order in
    mixed) train "$WORK/mixed" "$config" ;;
    staged)
        TRAIN_FLAGS="${TRAIN_FLAGS:-} --max-update 0 --valid-summaries 0" train "$WORK/untrained" "$config"
        train_on labelled "$WORK/labelled" "$WORK/taught" "$WORK/untrained"
        train_on real "$corpus/train" "$WORK/staged" "$WORK/taught/last" --lr 0.002
        ;;
    *) usage ;;
    esac
    runs+=("$WORK/$order")
done

for split in ${SPLITS:-valid test}; do
    for run in "${runs[@]}"; do decode "$run" "$split" "$corpus/$split.src"; done
    echo "$split"
    compare "$split" --ref "$corpus/$split.tgt" --source "$corpus/$split.src" -- "${runs[@]}"
done
