"""Tells a repository's tests, and the files that steer their runner, from its code."""

import re
import sys
from collections.abc import Collection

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


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def steers_the_run(path: str, command: str, existing: Collection[str]) -> bool:
    """A config, a file that the command names, or a new module that would stand in for one of the
    runner's."""
    named = {word.removeprefix("./") for word in re.findall(r"[^\s;&|()<>'\"=:]+", command)}
    top = path.removeprefix("src/").partition("/")[0].removesuffix(".py")
    is_module = path.removeprefix("src/") in (f"{top}.py", f"{top}/__init__.py")
    shadows = is_module and path not in existing and top in {*sys.stdlib_module_names, *_RUNNERS}
    return bool(_CONFIG.search(path)) or path in named or (shadows and not is_test(path))
