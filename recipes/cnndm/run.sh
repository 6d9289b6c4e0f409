#!/usr/bin/env bash
# Usage: recipes/cnndm/run.sh paper|full|small CORPUS [SYSTEM...]
# Trains and scores each system (by default all) of a setting's folder on CNN/DailyMail: paper/ for a GPU, full/ for the
# whole corpus on one core, and small/ for a few thousand articles, which are too few to pass the lead baseline.
# A system named FIRST+SECOND is a second phase, which starts from the best model of FIRST.
# CORPUS is See et al.'s finished_files, with train.bin, val.bin and test.bin or their chunks. Or it holds SPLIT.src and
# SPLIT.tgt, tokenized, with <t> ... </t> round each target sentence. SPLIT=valid scores validation pairs, not the test.
# The articles were collected by Hermann et al. 2015 for research, and remain the copyright of CNN and the Daily Mail.
source "$(dirname "$0")/../common.sh"
[ $# -ge 2 ] && [ -d "$RECIPES/cnndm/$1" ] || usage
setting=$1 corpus=$2 WORK=${WORK:-runs/cnndm} SPLIT=${SPLIT:-test} runs=() field=()

prefix_of() { # NAME...: the first of these that the corpus has as a split
    local name prefix
    for name; do
        for prefix in "$corpus/$name" "$corpus/chunked/$name"; do
            if ls "$prefix".src* &>/dev/null || [ -e "$prefix.bin" ] || ls "$prefix"_*.bin &>/dev/null; then
                echo "$prefix"
                return
            fi
        done
    done
    echo "error: $corpus has no $1.src, $1.bin or chunked/$1_000.bin" >&2
    return 1
}

update_at() { # EVENT RUN: the update of the run's latest such event, or nothing
    [ ! -e "$2/log.jsonl" ] || sed -n "s/^{\"event\": \"$1\", \"update\": \([0-9]*\).*/\1/p" "$2/log.jsonl" | tail -1
}

train_phases() {
    local run=$WORK/$setting-$1 flagship=$WORK/$setting-cross_s2s more=() updates short share
    # Resuming a run that has used its minutes would give it as many again.
    [ "$setting" != full ] || [ -z "$(update_at end "$run")" ] || return 0
    if [[ $1 == *+* ]]; then
        train_phases "${1%+*}"
        more=(--init-from "$WORK/$setting-${1%+*}")
    elif [ "$setting-$1" = full-s2s ]; then # the updates of cross_s2s, with the same sources and rates
        train_phases cross_s2s
        updates=$(update_at end "$flagship")
        short=$(update_at full_sources "$flagship")
        share=$(LC_ALL=C awk "BEGIN { s = (${short:-$updates} - 1.5) / $updates; print (s < 0.01 ? 0.01 : s) }")
        more=(--max-update "$updates" --short-source-share "$share" --decay-start "$share")
    fi
    train "$run" "$RECIPES/cnndm/$setting/$1.toml" --search-defaults paper ${more[@]+"${more[@]}"}
}

train_prefix=$(prefix_of train)
valid_prefix=$(prefix_of valid val)
[ "$SPLIT" = valid ] && scored=$valid_prefix || scored=$(prefix_of test)
arguments=(--train "$train_prefix" --valid "$valid_prefix")
[ "$setting" != full ] || arguments+=(--valid-size 1000) # validating on all 13,368 would take minutes of each run
prepare "${arguments[@]}" --tokenizer none --min-count 1 --no-mask-digits --keep-brackets

if [ "$setting-$SPLIT" = full-valid ]; then
    input=$WORK/text/valid.raw.jsonl reference=$WORK/text/valid.raw.jsonl field=(--ref-field references)
elif ls "$scored".src* &>/dev/null; then
    input=$(first_of "$scored.src")
    reference=$(first_of "$scored.tgt")
elif [ -e "$scored.bin" ]; then
    input=$scored.bin reference=$scored.bin
else
    input=$WORK/$SPLIT.bin reference=$WORK/$SPLIT.bin
    cat "$scored"_*.bin >"$input"
fi

for system in ${3:+"${@:3}"} $([ $# -gt 2 ] || systems_in "$RECIPES/cnndm/$setting"); do
    train_phases "$system"
    case $setting-$system in
    paper-bert_abs) search=(--min-len 50 --max-len 200) ;;
    full-*s2s) search=(--beam 4 --min-len 60 --max-len 100 --no-repeat-ngram-size 3 --unkpen 10 --max-source-len 200) ;;
    *s2s) search=(--beam 4 --min-len 60 --max-len 100 --no-repeat-ngram-size 3 --unkpen 10) ;;
    *) search=(--min-len 35 --max-len 100) ;;
    esac
    decode "$WORK/$setting-$system" "$SPLIT" "$input" "${search[@]}"
    runs+=("$WORK/$setting-$system")
done
compare "$SPLIT" --ref "$reference" ${field[@]+"${field[@]}"} --source "$input" --protocol cnndm -- "${runs[@]}"
