"""Tables that pdflatex sets with no package, within the width of the class `article`."""

import re
import unicodedata
from collections.abc import Sequence

# In points.
_PAGE_WIDTH = 345
_WIDEST_NAME = 90  # a longer one is wrapped
_COLUMN_GAP = 8
_NOTE_SCALE = 0.8  # the width of \scriptsize

_SIGNS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r'\texttt{"}',
    "[": "{[}",  # after the \\ that ends a row, a bare [ or * would be read as its argument
    "*": "{*}",
}
_MATHS = {
    "±": "pm", "×": "times", "÷": "div", "·": "cdot", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq",
    "∞": "infty", "→": "rightarrow", "←": "leftarrow", "ℓ": "ell", "µ": "mu", "ϵ": "epsilon", "ϕ": "phi",
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta", "η": "eta", "θ": "theta",
    "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma",
    "τ": "tau", "υ": "upsilon", "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta",
    "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
_SPELLINGS = _SIGNS | {character: f"$\\{name}$" for character, name in _MATHS.items()} | {"−": "$-$"}
# What LaTeX reads from UTF-8 and has in its default fonts: most of Latin-1 and Latin Extended-A, and some punctuation.
_IN_THE_FONTS = re.compile("(?![«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[ -~¡-ſȘșȚț–—‘’“”†‡•…‰€™]")
_AFTER_A_SEPARATOR = re.compile(r"(?<=[/_=,+:-])(?=[^\W_])")
_MAY_BREAK = r"\allowbreak{}"


def _escape(text: str) -> str:
    spelt = "".join(map(_spelling, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-,])(?=\1)", r"\1{}", spelt)  # two in a row are a ligature


def _breakable(word: str) -> str:
    """A word that is too wide for the names' column may break after a separator, and failing that anywhere."""
    if _width(word) <= _WIDEST_NAME:
        return _escape(word)
    parts = _AFTER_A_SEPARATOR.split(word)
    return _MAY_BREAK.join(map(_breakable, parts if len(parts) > 1 else unicodedata.normalize("NFC", word)))


def _spelling(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if _IN_THE_FONTS.match(character):
        return character
    # XeLaTeX and LuaLaTeX take any character. pdflatex would stop at this one, so it is given the character's number.
    return rf"\ifdefined\Umathcode {character}\else{{[}}U+{ord(character):04X}]\fi{{}}"


def _width(text: str) -> float:
    """No less than Computer Modern takes at 10 points."""

    def of(character: str) -> float:
        if character in " .,":
            return 3.4
        if character in "mwMW%@—…":
            return 10.3
        if character.isascii() and (character.islower() or character.isdigit()):
            return 5.6 if character.isalpha() else 5
        return 7.9 if character in _SPELLINGS or _IN_THE_FONTS.match(character) else 50  # as its number

    return sum(map(of, text))


def _stacked(lines: Sequence[str], position: str) -> str:
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{position}]{{@{{}}r@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _cell(cell: str) -> str:
    figure, *notes = map(_escape, cell.split("\n"))
    return _stacked([figure, *(rf"\scriptsize {note}" for note in notes)], "t")


def _heading_lines(heading: str) -> list[str]:
    return heading.split(" ", 1)


def _column_width(heading: str, cells: Sequence[str]) -> float:
    widths = [_width(line) for line in _heading_lines(heading)]
    for cell in cells:
        figure, *notes = cell.split("\n")
        widths += [_width(figure), *(_NOTE_SCALE * _width(note) for note in notes)]
    return max(widths) + _COLUMN_GAP


def tabulars(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A cell's notes go under its figure. Columns that do not fit go on in a further table, with the names again."""
    name_width = max(_width(row[0]) for row in [header, *rows])
    groups: list[list[int]] = []
    room = 0.0
    for column in range(1, len(header)):
        width = _column_width(header[column], [row[column] for row in rows])
        if width > room:
            groups.append([])
            room = _PAGE_WIDTH - min(name_width, _WIDEST_NAME)
        groups[-1].append(column)
        room -= width
    return "\n".join(_tabular(header, rows, columns) for columns in groups)


def _name(name: str) -> str:
    if _width(name) <= _WIDEST_NAME:
        return _escape(name)
    words = " ".join(map(_breakable, name.split(" ")))
    return rf"\parbox[t]{{{_WIDEST_NAME}pt}}{{\raggedright {words}\strut}}"


def _tabular(header: Sequence[str], rows: Sequence[Sequence[str]], columns: Sequence[int]) -> str:
    headings = [_stacked([_escape(line) for line in _heading_lines(header[at])], "b") for at in columns]
    body = [[_name(row[0]), *(_cell(row[at]) for at in columns)] for row in rows]
    first, *others = (" & ".join(cells) + r" \\" for cells in [[_escape(header[0]), *headings], *body])
    layout = rf"@{{}}l*{{{len(columns)}}}{{@{{\hspace{{{_COLUMN_GAP}pt}}}}r}}@{{}}"
    begin = rf"\noindent\begin{{tabular}}{{{layout}}}"
    return "\n".join([begin, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}\par\medskip"])
