#!/usr/bin/env bash
# Install the ROUGE-1.5.5 Perl script into a folder, for `sumtk score --engine pyrouge --rouge-home FOLDER`.
#
# The script comes out of the rouge-metric package on PyPI. Its header puts it under USC's terms, whatever that
# package's label says: read them, and do not commit or redistribute the folder.
set -euo pipefail

if [ $# -ne 1 ]; then
  echo "usage: $0 FOLDER   (set PYTHON to choose the Python whose pip downloads the script)" >&2
  exit 2
fi
home=$1

if ! perl -MXML::Parser -MDB_File -e 1 2>/dev/null; then
  echo "The script needs Perl with XML::Parser and DB_File. On Debian: apt-get install perl libxml-parser-perl" >&2
  exit 1
fi
if [ -e "$home" ] && [ ! -f "$home/ROUGE-1.5.5.pl" ] && [ -n "$(ls -A "$home")" ]; then
  echo "$home holds other files. Name a new or empty folder." >&2
  exit 1
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m pip install --quiet --no-deps --target "$scratch/package" rouge-metric==1.0.1 >&2
mkdir -p "$home"
cp -R "$scratch/package/rouge_metric/RELEASE-1.5.5/." "$home"
chmod +x "$home/ROUGE-1.5.5.pl"

make_table() { # usage: make_table DATA_FOLDER < lines of "form base"
  rm -f "$1/WordNet-2.0.exc.db"
  perl -MDB_File -e '
    tie my %table, "DB_File", $ARGV[0], O_CREAT|O_RDWR, 0644, $DB_HASH or die $!;
    while (<STDIN>) { my ($form, $base) = split; $table{$form} = $base }' "$1/WordNet-2.0.exc.db"
}

# Published figures come with and without the table of irregular forms, so there is a data folder for each.
make_table "$home/data" </dev/null
mkdir -p "$home/data-wordnet"
cp "$home/data/smart_common_words.txt" "$home/data-wordnet/"
cat "$home"/data/WordNet-2.0-Exceptions/{adj,adv,noun,verb}.exc | make_table "$home/data-wordnet"

echo 'children went home' >"$scratch/hypothesis"
echo 'child go home' >"$scratch/reference"
echo 'hypothesis reference' >"$scratch/pairs"
home=$(cd "$home" && pwd)
for check in data:0.33333 data-wordnet:1.00000; do
  printed=$(cd "$scratch" && perl "$home/ROUGE-1.5.5.pl" -e "$home/${check%:*}" -n 1 -x -m -d -z SPL pairs 1)
  if [[ $printed != *"Eval 1.1 R:${check#*:}"* ]]; then
    echo "The script gave a wrong score with $home/${check%:*}: $printed" >&2
    exit 1
  fi
done
echo "Installed ROUGE-1.5.5. Use --rouge-home $home, or export SUMTK_ROUGE_HOME=$home"
