"""`gate schema`: prints the JSON Schema of the config or of a suite."""

import json
from argparse import Namespace

from gate import checks, targets
from gate.output import show
from gate.project.schemas import config_schema, suite_schema


def main(arguments: Namespace) -> int:
    is_config = arguments.subject == "config"
    schema = config_schema(targets.CATALOGUE) if is_config else suite_schema(checks.CATALOGUE)
    show(json.dumps(schema, indent=1))
    return 0
