"""Starts `worker/` in the user's interpreter, where `gate` is neither installed nor on the path."""

import sys

# Not `gate.…`, which is free to be a package of the user's.
PACKAGE = "_gate_worker"
OLDEST_PYTHON = (3, 10)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        version = ".".join(map(str, sys.version_info[:2]))
        print(f'{{"error": "it needs Python 3.10 or later, and `python` is {version}"}}')
        return
    # Python puts this file's folder first, where its modules would hide the user's.
    if not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated):
        del sys.path[0]
    import importlib.util
    from pathlib import Path

    spec = importlib.util.spec_from_file_location(
        PACKAGE, Path(__file__).with_name("worker") / "__init__.py"
    )
    assert spec
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{PACKAGE}.serving").serve(*sys.argv[1:])


if __name__ == "__main__":
    main()
