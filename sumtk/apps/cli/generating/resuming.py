"""What `generate --resume` requires, and what it counts as the same run."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sumtk import __version__
from sumtk.apps.cli.generating.inputs import Inputs
from sumtk.core.errors import SumtkError
from sumtk.core.files import is_stream
from sumtk.core.options import flag
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.progress_file import THE_INPUT, progress_path


def check_resume(resume: bool, output: Path | None, report: Path | None) -> None:
    if output is None or is_stream(output):
        if resume:
            raise SumtkError("--resume keeps finished summaries beside the output, so name a file with --output.")
    elif resume and report:
        raise SumtkError("--resume keeps no attention, which --report needs. Give one of the two.")
    elif not resume and progress_path(output).exists():
        logging.getLogger("sumtk").warning(
            "%s holds the summaries of an unfinished run, and is not used. --resume would go on from them.",
            progress_path(output),
        )


def describe_run(inputs: Inputs, method: dict[str, Any], format: str, options: GenerateOptions) -> dict[str, Any]:
    flags = {flag(name): value for name, value in (asdict(options) | asdict(inputs.reading)).items()}
    return {"sumtk's version": __version__, THE_INPUT: inputs.describe(), **method, "--format": format, **flags}
