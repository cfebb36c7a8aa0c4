"""What an audit leaves in a run's folder."""

from pathlib import Path

import msgspec
from msgspec import structs

from gate.model.errors import GateError
from gate.model.explanation import Audit
from gate.model.result import Result
from gate.project.files.paths import read_bytes, shown

AUDIT = "audit.json"
PAGE = "audit.html"
DRAFTS = "suggested.yaml"
# The replies that `--resume` goes on from.
CALLS = "audit-calls.jsonl"


def with_audit(result: Result, out: Path) -> Result:
    """Returns the saved run with the audit beside it, if both are of the same target and suite."""
    if not (file := out / AUDIT).exists():
        return result
    try:
        audit = msgspec.json.decode(read_bytes(file), type=Audit)
    except (msgspec.DecodeError, UnicodeError) as error:
        remedy = "Run `gate audit` again, or delete it"
        raise GateError(shown(file), f"cannot be read: {error}", remedy) from None
    fits = (audit.fingerprint, audit.suite) == (result.stamp.fingerprint, result.suite)
    return structs.replace(result, audit=audit) if fits else result
