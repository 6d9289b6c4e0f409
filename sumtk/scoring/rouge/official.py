"""The pyrouge engine: ROUGE-1.5.5 itself, run through pyrouge in a folder that is thrown away."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.scoring.rouge.counting import WEIGHT
from sumtk.scoring.rouge.protocols import RougeSettings
from sumtk.scoring.rouge.tokens import Text, characters, tokenize

SCRIPT = "ROUGE-1.5.5.pl"
MOST_TOKENS = 3000  # of a text; the script keeps whole tables for rougeL, rougeW and rougeS
_GET_PERL = "On Debian or Ubuntu run: apt-get install perl libxml-parser-perl. The native engine needs no Perl."
_GET_SCRIPT = "Run recipes/install_rouge.sh FOLDER from the sumtk checkout, then pass --rouge-home FOLDER."

# pyrouge overwrites a settings file in the home folder and leaves temporary folders behind, so it gets its own.
# They are set from inside, after Python has found packages that are installed under the real home.
_RUN_PYROUGE = r"""
import logging, os, sys
from pyrouge import Rouge155
os.environ["HOME"] = os.environ["TMPDIR"] = os.getcwd()
logging.disable()
sys.excepthook = lambda kind, error, trace: print(error, file=sys.stderr)
rouge = Rouge155("rouge", sys.argv[1])
rouge.system_dir, rouge.system_filename_pattern = "hypotheses", r"(\d+)\.txt"
rouge.model_dir, rouge.model_filename_pattern = "references", r"#ID#\.\d+\.txt"
print(rouge.convert_and_evaluate())
"""
_BUILD_TABLE = """
tie my %table, "DB_File", "rouge/data/WordNet-2.0.exc.db", O_CREAT|O_RDWR, 0644, $DB_HASH or die $!;
while (<STDIN>) { my ($form, $base) = split; $table{$form} = $base if $base }
"""


def score_officially(
    settings: RougeSettings,
    hypotheses: list[Text],
    references: list[list[Text]],
    measures: Sequence[str],
    resamples: int,
    home: str | Path | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The script's figures [count, measure, figure], and its own bootstrap [measure, figure, 3] where that applies."""
    _refuse_unsupported(settings, references, measures)
    _refuse_long(settings, hypotheses, references, measures)
    folder = _find_script(home)
    averaged = settings.multi_ref == "mean"  # the script has no such mode, so each reference is an example to it
    pairs = list(zip(hypotheses, references, strict=True))
    if averaged:
        pairs = [(hypothesis, [reference]) for hypothesis, row in pairs for reference in row]
    own_resamples = 0 if averaged else resamples
    with TemporaryDirectory(prefix="sumtk-rouge-") as name:
        scratch = Path(name)
        _stage_script(scratch, folder, settings.wordnet)
        _write_texts(scratch, pairs, settings)
        arguments = _arguments(settings, measures, own_resamples or 3)
        output = _run([sys.executable, "-W", "ignore", "-c", _RUN_PYROUGE, arguments], scratch)
    examples, intervals = _read_output(output, measures, len(pairs))
    if averaged:
        groups = np.split(examples, np.cumsum([len(row) for row in references])[:-1])
        examples = np.array([group.mean(axis=0) for group in groups])
    return examples, intervals if own_resamples else None


def _refuse_unsupported(settings: RougeSettings, references: list[list[Text]], measures: Sequence[str]) -> None:
    problem = ""
    if settings.tokens == "unicode":
        raise SumtkError(
            "pyrouge always stems and reads only a-z and 0-9, so it cannot score unicode tokens. Use --engine native, "
            "or name the --protocol whose figures you want from the script."
        )
    if settings.tokens == "ascii" and not settings.stem:
        problem = "pyrouge always stems, so it cannot give unstemmed scores"
    elif settings.tokens == "characters" and (settings.byte_limit or settings.word_limit):
        problem = "The script sees characters as numbers, so it cannot apply a length limit to them"
    elif len(_gaps(measures)) > 1:
        problem = "The script takes one gap for all rougeS and rougeSU measures of a run"
    elif "rougeW" in measures:
        for number, row in enumerate(references, start=1):
            if not all(tokenize(reference, settings).flat for reference in row):
                problem = f"Example {number} has a reference with no words, at which the script's rougeW stops"
                break
    if problem:
        raise SumtkError(f"{problem}. Use --engine native.")


def _refuse_long(
    settings: RougeSettings, hypotheses: list[Text], references: list[list[Text]], measures: Sequence[str]
) -> None:
    for number, (hypothesis, row) in enumerate(zip(hypotheses, references, strict=True), start=1):
        own, *others = (len(tokenize(text, settings).flat) for text in (hypothesis, *row))
        unbounded_gap = "*" in _gaps(measures) and max(own, *others) > MOST_TOKENS
        if own * max(others) > MOST_TOKENS**2 or unbounded_gap:  # it computes rougeL even unasked
            raise SumtkError(
                f"Example {number:,} is over the script's limit of {MOST_TOKENS:,} tokens a text. "
                "Use --engine native, or cut the texts with --word-limit."
            )


def _find_script(home: str | Path | None) -> Path:
    if not shutil.which("perl"):
        raise SumtkError(f"--engine pyrouge needs Perl. {_GET_PERL}")
    if subprocess.run(["perl", "-MXML::Parser", "-MDB_File", "-e", "1"], capture_output=True).returncode:
        raise SumtkError(f"--engine pyrouge needs the Perl modules XML::Parser and DB_File. {_GET_PERL}")
    home = home or os.environ.get("SUMTK_ROUGE_HOME")
    if not home:
        raise SumtkError(f"--engine pyrouge needs the ROUGE-1.5.5 script, which sumtk may not ship. {_GET_SCRIPT}")
    if not (Path(home) / SCRIPT).is_file():
        raise SumtkError(f"{home} has no {SCRIPT}. {_GET_SCRIPT}")
    return Path(home).resolve()


def _stage_script(scratch: Path, home: Path, wordnet: bool) -> None:
    """A launcher, since the script may not be executable, and a fresh table, since the one installed may be empty."""
    (scratch / "rouge/data").mkdir(parents=True)
    launcher = scratch / "rouge" / SCRIPT
    command = shlex.join(["perl", "-I", str(home), str(home / SCRIPT)])
    launcher.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    launcher.chmod(0o700)
    (scratch / "rouge/data/smart_common_words.txt").touch()
    lists = [home / f"data/WordNet-2.0-Exceptions/{part}.exc" for part in ("adj", "adv", "noun", "verb") if wordnet]
    for path in lists:
        if not path.is_file():
            raise SumtkError(f"{path} is missing, and this protocol needs it. {_GET_SCRIPT}")
    _run(["perl", "-MDB_File", "-e", _BUILD_TABLE], scratch, b"".join(path.read_bytes() for path in lists))


def _write_texts(scratch: Path, pairs: list[tuple[Text, list[Text]]], settings: RougeSettings) -> None:
    numbers: defaultdict[str, str] = defaultdict(lambda: str(len(numbers)))

    def write(name: str, text: Text) -> None:
        if settings.tokens == "characters":
            text = [" ".join(numbers[character] for character in characters(sentence)) for sentence in text]
        # The script would stop reading a line at `<`. To its limits and its tokenizer, `(` is the same.
        (scratch / name).write_bytes("\n".join(text).replace("<", "(").encode("utf-8", "replace"))

    (scratch / "hypotheses").mkdir()
    (scratch / "references").mkdir()
    for number, (hypothesis, row) in enumerate(pairs):
        write(f"hypotheses/{number:09}.txt", hypothesis)  # padded, because pyrouge sorts names as text
        for index, reference in enumerate(row):
            write(f"references/{number:09}.{index:04}.txt", reference)


def _gaps(measures: Sequence[str]) -> set[str]:
    return {measure.removeprefix("rougeS").removeprefix("U") for measure in measures if measure.startswith("rougeS")}


def _arguments(settings: RougeSettings, measures: Sequence[str], resamples: int) -> str:
    order = max((measure[-1] for measure in measures if measure[5:].isdigit()), default="1")
    choice = "B" if settings.multi_ref == "best" else "A"
    arguments = [f"-e rouge/data -a -d -c 95 -r {resamples} -n {order} -p {settings.alpha} -f {choice}"]
    arguments += [f"-2 {gap.replace('*', '-1')} -U" for gap in _gaps(measures)]
    optional = {
        f"-w {WEIGHT}": "rougeW" in measures,
        f"-b {settings.byte_limit}": settings.byte_limit,
        f"-l {settings.word_limit}": settings.word_limit,
    }
    return " ".join(arguments + [argument for argument, wanted in optional.items() if wanted])


def _run(command: list[str], folder: Path, given: bytes = b"") -> str:
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip().split("\n")
        reason = said[-1] if said[0].startswith("Traceback") else said[0]
        raise SumtkError(f"The pyrouge engine failed: {reason}\n{_GET_SCRIPT}")
    return done.stdout.decode("utf-8", "replace")


def _read_output(output: str, measures: Sequence[str], count: int) -> tuple[np.ndarray, np.ndarray]:
    examples = []
    intervals = []
    for measure in measures:
        name = re.escape(f"ROUGE-W-{WEIGHT}" if measure == "rougeW" else f"ROUGE-{measure[5:]}")
        lines = re.findall(rf"{name} Eval (\d+)\.1 R:(\S+) P:(\S+) F:(\S+)", output)
        found = {int(number): (precision, recall, f1) for number, recall, precision, f1 in lines}
        if len(found) != count:
            raise SumtkError(f"The script gave {measure} for {len(found)} of {count} examples. {_GET_SCRIPT}")
        examples.append([found[number] for number in sorted(found)])
        average = r": (\S+) \(95%-conf\.int\. (\S+) - (\S+)\)"
        intervals.append([re.findall(rf"{name} Average_{letter}{average}", output)[0] for letter in "PRF"])
    return np.array(examples, dtype=float).swapaxes(0, 1), np.array(intervals, dtype=float)
