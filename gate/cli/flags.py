"""From the flags that commands share to what the pipeline takes."""

from argparse import Namespace
from pathlib import Path

from gate.inputs.config import parse_override
from gate.pipeline.project import Project, load_project


def project_of(arguments: Namespace) -> Project:
    return load_project(Path(arguments.config), dict(map(parse_override, arguments.set)))
