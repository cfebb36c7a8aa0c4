"""An application's own prompt may have Python's `{name}` where the gate's have `{{ name }}`."""

import re

_JINJA = re.compile(r"\{%-?\s*(if|for|set|raw)\b|\{\{-? +[^\W\d][^{}:]* -?\}\}")
_TIGHT_JINJA = re.compile(r"\{\{[^\W\d][\w.|]*\}\}")
_BRACES = re.compile(r"\{([^\W\d]\w*)\}|\{\{|\}\}|[{}]")
# What applications call the case's input, unless the case has a variable of that name.
_INPUT_NAMES = ("question", "query", "query_str", "user_input")


def as_jinja(text: str) -> str:
    if _JINJA.search(text):
        return text
    marks = list(_BRACES.finditer(text))
    has_fields = any(mark[1] for mark in marks)
    if not has_fields and _TIGHT_JINJA.search(text):
        return text
    # A lone brace, as in an example of JSON, shows that `str.format` never halves the pairs.
    is_format = has_fields and all(len(mark[0]) > 1 for mark in marks)

    def spelt(mark: re.Match[str]) -> str:
        if (name := mark[1]) in _INPUT_NAMES:
            return f"{{{{ {name} if {name} is defined else input }}}}"
        return f"{{{{ {name or repr(mark[0][0] if is_format else mark[0])} }}}}"

    return _BRACES.sub(spelt, text)
