"""A folder of submitted code: `CASE/ATTEMPT/` holds the files, the raw reply and a record."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct, structs

from gate.code.analysis.syntax import Unusable
from gate.code.check import Code
from gate.code.replies.paths import safe_path
from gate.code.task import Task
from gate.model.cases import Case
from gate.model.check import unscored
from gate.model.errors import GateError
from gate.model.text import digest, suggestion
from gate.output import write_text
from gate.project.files.paths import expand, read_text, shown
from gate.project.project import Project
from gate.session.run_folder import write_record

RECORD, REPLY, FILES = "record.json", "reply.md", "files"
Tasks = dict[str, tuple[Case, Code]]


def code_tasks(project: Project) -> Tasks:
    tasks = {
        case.id: (case, check)
        for case in project.cases
        for check in map(unscored, case.checks)
        if isinstance(check, Code) and len(case.turns) == 1
    }
    if not tasks:
        raise GateError(
            shown(project.file), "the suite has no code task", "Give a case a `code` check"
        )
    return tasks


class SubmissionRecord(Struct, frozen=True):
    """A submission's record. `passed` stays null until all its tests have run."""

    trial_id: str
    case: str
    model: str = ""
    timestamp: int = 0
    # Why the reply gave no files, if it did not.
    fault: str = ""
    # The hashes of the files as the model wrote them, and as someone approved them.
    generated: str = ""
    approved: str = ""
    edited: bool = False
    passed: bool | None = None
    results: dict[str, bool] = {}
    reason: str = ""
    sandbox: str = ""


@dataclass(frozen=True)
class Submission:
    folder: Path
    record: SubmissionRecord
    files: dict[str, str]

    @classmethod
    def create(
        cls, root: Path, record: SubmissionRecord, reply: str, files: dict[str, str]
    ) -> "Submission":
        folder = root / quote(record.case, safe="").replace(".", "%2E") / record.trial_id
        (folder / FILES).mkdir(parents=True)
        write_text(folder / REPLY, reply)
        try:
            for name, text in files.items():
                write_text(folder / FILES / safe_path(name), text)
        except (Unusable, NotADirectoryError, FileExistsError, IsADirectoryError) as error:
            record = structs.replace(record, fault=str(error))
        files = _files_in(folder / FILES)
        submission = cls(folder, structs.replace(record, generated=digest(files)), files)
        submission.save()
        return submission

    @property
    def hash(self) -> str:
        return digest(self.files)

    def files_for(self, task: Task) -> dict[str, str] | Unusable:
        if self.record.fault and self.hash == self.record.generated:
            return Unusable(self.record.fault)
        if not task.repository and task.file not in self.files:
            return Unusable(f"has no {task.file}")
        return task.given | self.files

    def save(self) -> None:
        write_record(self.folder / RECORD, self.record)


def _files_in(folder: Path) -> dict[str, str]:
    found = expand([folder]) if any(path.is_file() for path in folder.rglob("[!.]*")) else []
    return {file.relative_to(folder).as_posix(): read_text(file) for file in found}


def read_submissions(root: Path, cases: Collection[str]) -> list[Submission]:
    """Returns the submissions in the folder. A folder that someone made without a record gets a
    blank one."""
    submissions = []
    for files in sorted(root.glob(f"*/*/{FILES}")):
        folder, case = files.parent, unquote(files.parent.parent.name)
        if case not in cases:
            raise GateError(
                shown(folder.parent), "is named after no code task", suggestion(case, cases)
            )
        record = SubmissionRecord(folder.name, case)
        if (folder / RECORD).exists():
            try:
                record = msgspec.json.decode(read_text(folder / RECORD), type=SubmissionRecord)
            except msgspec.DecodeError as error:
                raise GateError(
                    shown(folder / RECORD), str(error), "Fix it, or delete it"
                ) from None
        submissions.append(Submission(folder, structs.replace(record, case=case), _files_in(files)))
    if not submissions:
        remedy = f"Run `gate collect`, or put each attempt's files in CASE/ATTEMPT/{FILES}/"
        raise GateError(shown(root), "holds no candidates", remedy)
    return submissions
