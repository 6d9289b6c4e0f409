"""The time and memory that `sumtk extract` takes for a long PDF, on one core.

The PDF is synthetic: two columns of 55 lines a page, with hyphenated words, a running header and page numbers.
"""

import argparse
import os
import sys
import tempfile
import textwrap
import zlib
from pathlib import Path

import numpy as np
from tools import SUMTK, run, table
from workload import zipf_lines

LINES, WIDTH = 55, 52


def column(random: np.random.Generator) -> list[str]:
    lines: list[str] = []
    while len(lines) < LINES:
        sentences = zipf_lines(random.integers(10, 31, 5), random).splitlines()
        lines += textwrap.wrap(" ".join(sentence.capitalize() + "." for sentence in sentences), WIDTH)
    return [line + "-" if at % 7 == 0 and line[-1].isalpha() else line for at, line in enumerate(lines[:LINES])]


def page(number: int, random: np.random.Generator) -> bytes:
    boxes = [(54, 760, ["A synthetic report"]), (54, 720, column(random)), (320, 720, column(random))]
    commands = [
        f"BT /F 9 Tf 12 TL {x} {y} Td {' T* '.join(f'({line}) Tj' for line in lines)} ET"
        for x, y, lines in [*boxes, (300, 30, [str(number)])]
    ]
    return zlib.compress("\n".join(commands).encode())


def write_pdf(path: Path, pages: int) -> None:
    random = np.random.default_rng(0)
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(pages))
    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Times-Roman >> >> >>"
    tree = f"<< /Type /Pages /Kids [{kids}] /Count {pages} /MediaBox [0 0 612 792] {font} >>"
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", tree.encode()]
    for number in range(1, pages + 1):
        data = page(number, random)
        objects.append(b"<< /Type /Page /Parent 2 0 R /Contents %d 0 R >>" % (len(objects) + 2))
        objects.append(b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(data), data))
    with path.open("wb") as file:
        file.write(b"%PDF-1.4\n")
        index = [b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)]
        for number, each in enumerate(objects, 1):
            index.append(b"%010d 00000 n \n" % file.tell())
            file.write(b"%d 0 obj\n%s\nendobj\n" % (number, each))
        trailer = b"trailer << /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, file.tell())
        file.writelines([*index, trailer])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[300, 3000], help="the PDFs' lengths")
    lengths = parser.parse_args().pages
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.pdf")
        for pages in lengths:
            write_pdf(path, pages)
            finished = run(*SUMTK, "extract", path)
            words = len(finished.output.split())
            rows.append([f"{pages:,}", f"{words:,}", f"{finished.seconds:.1f}", f"{finished.memory:.0f}"])
    table(["Pages", "Words", "Seconds", "MB of the largest process"], *rows)


if __name__ == "__main__":
    main()
