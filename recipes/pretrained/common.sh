# What the recipes for pretrained models add to the common steps. To be sourced by bash.
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
command -v python >/dev/null && python -c 'import tokenizers' 2>/dev/null || source "$RECIPES/environment.sh"

fine_tune() { # CONFIG: trains WORK/tuned. A run that is limited by time would go on if it were resumed once more
    tail -n 1 "$WORK/tuned/log.jsonl" 2>/dev/null | grep -q '"event": "end"' || train "$WORK/tuned" "$1"
}

decode_published() { # RUN NAME INPUT GENERATE_ARGUMENT...: as decode, for a model that is not trained here
    local wanted="${*:3} ${GENERATE_FLAGS:-}" done=$1/$2.decoded
    [ ! -e "$done" ] || [ "$(cat "$done")" != "$wanted" ] || return 0
    sumtk generate --output "$1/$2.hyp" --no-block-repeats --no-shorten --long cut --input "${@:3}" ${GENERATE_FLAGS:-}
    echo "$wanted" >"$done"
}
