"""The files that a task's code is run among, and which of them are its tests."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping

from gate.code.task import Task
from gate.model.sandbox import Tree

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|testdata)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|[^/]*[_.-](test|spec)s?\.\w+|[^/]*Tests?\.\w+)$"
)
_CONFIG = re.compile(
    r"(^|/)(\.|(node_modules|[^/]*\.(dist|egg)-info)/)"
    r"|(^|/)((conftest|noxfile|sitecustomize|usercustomize)\.py|[^/]*\.pth|pytest\.(ini|toml)"
    r"|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|tsconfig[^/]*\.json"
    r"|(jest|vitest|vite|babel|ava|karma)\.(config|setup)\.\w+|(GNUm|M|m)akefile|Rakefile"
    r"|Cargo\.toml|build\.rs|go\.mod|pom\.xml|build\.gradle(\.kts)?|phpunit\.xml[^/]*)$"
)
_RUNNERS = {"pytest", "_pytest", "pluggy", "py"}


def tree_with(task: Task, files: Mapping[str, str]) -> Tree:
    """Returns the files to run the code among. `files` are the text files after an edit. Those that
    it left alone keep their very bytes."""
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
    """Yields those of the changed paths that a reply must leave alone. It may add tests, which are
    not run."""
    for path in paths:
        is_new_test = path not in task.given and not _steers(task, path)
        if _is_protected(task, path) and not is_new_test:
            yield path


def _is_protected(task: Task, path: str) -> bool:
    """Whether a reply must leave the file alone. It need not if `editable` names that very file, as
    it may for code that only looks like a test."""
    if not task.test_command or (path in task.editable and path not in task.withheld):
        return False
    return is_test(path) or path in task.withheld or _steers(task, path)


def _steers(task: Task, path: str) -> bool:
    return steers_the_run(path, task.test_command, task.given)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def steers_the_run(path: str, command: str, existing: Collection[str]) -> bool:
    """Whether the file decides how the tests are run: a config, a file that the command names, or a
    new module that would stand in for one of the runner's."""
    named = {word.removeprefix("./") for word in re.findall(r"[^\s;&|()<>'\"=:]+", command)}
    top = path.removeprefix("src/").partition("/")[0].removesuffix(".py")
    is_module = path.removeprefix("src/") in (f"{top}.py", f"{top}/__init__.py")
    shadows = is_module and path not in existing and top in {*sys.stdlib_module_names, *_RUNNERS}
    return bool(_CONFIG.search(path)) or path in named or (shadows and not is_test(path))
