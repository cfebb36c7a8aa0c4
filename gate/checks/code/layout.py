"""The files that a task's code is run among."""

from collections.abc import Iterator, Mapping

from gate.checks.code.task import Task
from gate.coding.harness import is_test, steers_the_run
from gate.model.sandbox import Tree


def tree_with(task: Task, files: Mapping[str, str]) -> Tree:
    """`files` are the text files after an edit. Those that it left alone keep their very bytes."""
    repository = task.repository
    assert repository
    given, contents = task.given, dict(repository.contents)
    for path in () if task.test_command else task.withheld:
        del contents[path]
    for path in {*given, *files}:
        if files.get(path) == given.get(path) or _is_protected(task, path):
            continue
        if path in files:
            contents[path] = files[path].encode()
        else:
            del contents[path]
    return Tree(contents, repository.executables)


def tampering(task: Task, paths: list[str]) -> Iterator[str]:
    """Those of the changed paths that a reply must leave alone. It may add tests, which are not
    run."""
    for path in paths:
        is_new_test = path not in task.given and not _steers(task, path)
        if _is_protected(task, path) and not is_new_test:
            yield path


def _is_protected(task: Task, path: str) -> bool:
    """Unless `editable` names that very file, as it may for code that only looks like a test."""
    if not task.test_command or (path in task.editable and path not in task.withheld):
        return False
    return is_test(path) or path in task.withheld or _steers(task, path)


def _steers(task: Task, path: str) -> bool:
    return steers_the_run(path, task.test_command, task.given)
