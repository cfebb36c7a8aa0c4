"""File names: as a reply writes them in a heading, a fence or a sentence, and in a repository."""

import posixpath
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from gate.code.analysis.syntax import Unusable
from gate.model.text import quote

# Each language's file endings, and then the other names that a fence may give it.
_LANGUAGES = {
    "py pyi": "python python3 py3",
    "js mjs cjs jsx ts mts cts tsx vue svelte": "javascript typescript node",
    "sh bash zsh": "shell console terminal",
    "c h cc cpp hpp": "c++",
    "cs": "csharp c#",
    "css scss less": "",
    "go mod": "golang",
    "html htm xml svg": "",
    "ini cfg conf toml properties env": "",
    "java kt kts scala gradle": "kotlin groovy",
    "json jsonl": "jsonc",
    "md mdx rst": "markdown",
    "php": "",
    "rb": "ruby",
    "rs": "rust",
    "sql": "mysql postgresql sqlite",
    "swift": "",
    "txt csv tsv": "text plaintext output",
    "yml yaml": "",
}
_FAMILY = {
    word: endings.split()[0]
    for endings, names in _LANGUAGES.items()
    for word in f"{endings} {names}".split()
}
_ENDINGS = {
    *" ".join(_LANGUAGES).split(),
    *["dart", "ex", "exs", "graphql", "hs", "j2", "lua", "pl", "proto", "ps1", "r", "tf", "zig"],
}
_WHOLE_NAMES = {"Dockerfile", "Gemfile", "Makefile", ".env", ".gitignore"}
_WORD = r"[\w./\\~-][\w./\\:@+~-]*(?<![.:])"
_IN_INFO = re.compile(rf"(?:.*[\s\"'=]|[a-z]+:|)({_WORD})[\"'}}]*")
# A line that is nothing but a name: a heading, bold or code text, or a comment.
_NAMING_LINE = re.compile(
    r"(?:\s*(?://|/\*|<!--))?[\s#*`>=;-]*(?:\d+[.)]\s)?[*`]*(?:(?:new |updated )?"
    rf"(?:file(?:name|path)?|path):?[\s*`]+)?({_WORD})[\s*`:]*(?:\(.*\)[\s*:]*)?(?:/|-+>?|=+)?\s*",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"(\w+_)?(example|usage|demo)s?(_\w+)?\.\w+", re.IGNORECASE)
MAX_LINE = 300


def language_of(path: str) -> str | None:
    """Returns the same word for all endings and names of one language."""
    return _FAMILY.get(path.rpartition(".")[2].lower())


def is_path(word: str) -> bool:
    """Whether the text is a file's path. `cart.js` is one, and `cart.total` is not."""
    name = re.split(r"[/\\]", word)[-1]
    stem, _, ending = name.rpartition(".")
    if "://" in word:
        return False
    return name in _WHOLE_NAMES or (bool(stem) and (ending.lower() in _ENDINGS or name != word))


def word_in_info(info: str) -> str | None:
    found = _IN_INFO.fullmatch(info[:MAX_LINE])
    return found and found[1]


def word_alone(line: str) -> str | None:
    found = _NAMING_LINE.fullmatch(re.sub(r"\s+", " ", line[:MAX_LINE]))
    return found and found[1]


def paths_in(line: str, files: Collection[str]) -> list[str]:
    words = re.findall(_WORD, line[: MAX_LINE * 4])
    return [word for word in words if word in files or is_path(word)]


def is_example(path: str) -> bool:
    return _EXAMPLE.fullmatch(path) is not None


def safe_path(given: str) -> str:
    path = posixpath.normpath(given.strip().replace("\\", "/"))
    if path.startswith(("/", "../", "~")) or path in (".", "..") or re.search("[:\0]", path):
        raise Unusable(f"names {quote(given)}, which is outside the repository")
    return path


def completed(path: str, files: Collection[str]) -> str:
    """Completes a path: `cart.py` as `shop/cart.py`, if only that file ends so."""
    if path in files:
        return path
    longer = [each for each in files if each.endswith(f"/{path}")]
    return longer[0] if len(longer) == 1 else path


def is_writable(path: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def changed_paths(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [path for path in {**before, **after} if before.get(path) != after.get(path)]
