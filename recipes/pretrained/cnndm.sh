#!/usr/bin/env bash
# Usage: recipes/pretrained/cnndm.sh ARTICLES.csv [COUNT]
# bart-large-cnn as published, run by sumtk and by transformers, on the first COUNT (40) rows of a CNN/DailyMail
# table with the fields article and highlights.
source "$(dirname "$0")/common.sh"
[ $# -ge 1 ] || usage
WORK=${WORK:-runs/pretrained-cnndm}
model=facebook/bart-large-cnn articles=$WORK/first-${2:-40}.csv

mkdir -p "$WORK/published-transformers"
python - "$1" "${2:-40}" >"$articles" <<'END'
import csv, itertools, sys
with open(sys.argv[1], encoding="utf-8-sig", newline="") as table:
    csv.writer(sys.stdout).writerows(itertools.islice(csv.reader(table), int(sys.argv[2]) + 1))
END
decode_published "$WORK/published" test "$articles" --pretrained $model --precision float32
theirs=$WORK/published-transformers/test.hyp
[ -e "$theirs" ] && [ "$theirs" -nt "$WORK/published/test.decoded" ] ||
    python "$RECIPES/pretrained/with_transformers.py" $model "$articles" "$theirs"
compare test --ref "$articles" --source "$articles" --protocol cnndm -- "$WORK"/{published-transformers,published}
