# The steps that the recipes share. Each skips what is done, so a recipe can be run again after an interruption.
# WORK names the folder to work in. PREPROCESS_FLAGS, TRAIN_FLAGS and GENERATE_FLAGS are added to those commands.
set -euo pipefail
RECIPES=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
command -v sumtk >/dev/null || source "$RECIPES/environment.sh"

usage() { # prints the calling script's opening comment
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
    exit 2
}

first_of() { # the first of these files that exists, plain or gzipped
    local path file
    for path; do
        for file in "$path" "$path.gz"; do [ ! -e "$file" ] || { echo "$file"; return; }; done
    done
    echo "error: found none of: $*" >&2
    return 1
}

systems_in() { # FOLDER: the names of its configs
    for path in "$1"/*.toml; do basename "$path" .toml; done
}

prepare() { # PREPROCESS_ARGUMENT...
    local wanted="$* ${PREPROCESS_FLAGS:-}"
    if [ -e "$WORK/prepared" ]; then
        [ "$(cat "$WORK/prepared")" != "$wanted" ] || return 0
        echo "error: $WORK holds a corpus prepared with: $(cat "$WORK/prepared"). Set WORK to another folder." >&2
        return 1
    fi
    sumtk preprocess --destdir "$WORK/text" "$@" ${PREPROCESS_FLAGS:-}
    sumtk binarize "$WORK/text" --destdir "$WORK/data-bin"
    echo "$wanted" >"$WORK/prepared"
}

train() { # RUN CONFIG [TRAIN_ARGUMENT...]
    ${LAUNCHER:-sumtk} train "$WORK/data-bin" --save-dir "$1" --resume --config "${@:2}" ${TRAIN_FLAGS:-}
}

decode() { # RUN NAME INPUT [GENERATE_ARGUMENT...]: writes RUN/NAME.hyp
    local wanted="${*:3} ${GENERATE_FLAGS:-}" done=$1/$2.decoded model
    for model in "$1" "${@:4}"; do # an argument may be a further run, of an ensemble
        [ ! "$model/best/model.safetensors" -nt "$done" ] || rm -f "$done"
    done
    [ ! -e "$done" ] || [ "$(cat "$done")" != "$wanted" ] || return 0
    sumtk generate "$1" --output "$1/$2.hyp" --input "${@:3}" ${GENERATE_FLAGS:-}
    echo "$wanted" >"$done"
}

compare() { # NAME SCORE_ARGUMENT... -- RUN...: prints one table, and writes each RUN/NAME.json and .jsonl
    local name=$1 arguments=() table=()
    while shift && [ "$1" != -- ]; do arguments+=("$1"); done
    for run in "${@:2}"; do
        sumtk score --hyp "$run/$name.hyp" "${arguments[@]}" --per-example "$run/$name.jsonl" --json >"$run/$name.json"
        table+=(--hyp "$run/$name.hyp" --name "$(basename "$run")")
    done
    sumtk score "${table[@]}" "${arguments[@]}"
}

prepare_gigaword() { # CORPUS: under the standard release's file names, or as SPLIT.src and SPLIT.tgt
    local train valid
    [ "${DEV_SPLIT:-0}" = 1 ] && WORK=${WORK:-runs/gigaword-dev} || WORK=${WORK:-runs/gigaword}
    train=$(first_of "$1/train.article.txt" "$1/train/train.article.txt" "$1/train.src")
    valid=$(first_of "$1/valid.article.filter.txt" "$1/train/valid.article.filter.txt" "$1/valid.src")
    # The release has its rare words as <unk> already, and train cuts the vocabulary itself.
    local arguments=(--train "${train%.src}" --valid "${valid%.src}" --tokenizer none --min-count 1 --keep-brackets)
    if [ "${DEV_SPLIT:-0}" = 1 ]; then
        prepare "${arguments[@]}" --valid-size 8000 --test-size 2000 --min-source-len 5 --seed 1
        INPUT=$WORK/text/test.raw.src REFERENCE=$WORK/text/test.raw.tgt
    else
        INPUT=$(first_of "$1/input.txt" "$1/Giga/input.txt" "$1/test.src")
        REFERENCE=$(first_of "$1/task1_ref0.txt" "$1/Giga/task1_ref0.txt" "$1/test.tgt")
        prepare "${arguments[@]}"
    fi
}

find_duc() { # CORPUS: sets DUC_INPUT, and DUC_REFERENCES to the four --ref arguments
    DUC_INPUT=$(first_of "$1/input.txt" "$1/test.src")
    DUC_REFERENCES=()
    local number path
    for number in 0 1 2 3; do
        path=$(first_of "$1/task1_ref$number.txt" "$1/test.tgt.$number")
        DUC_REFERENCES+=(--ref "$path")
    done
}
