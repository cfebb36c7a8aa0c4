"""Warns of a model that its provider is going to shut down."""

from collections.abc import Iterator

from gate.model.text import quote
from gate.pipeline.project import Project


def retirement_warnings(project: Project) -> Iterator[str]:
    from gate.targets.retirement import shutdown_date  # its HTTP client is slow to load

    for key, target in (("target", project.config.target), ("judge", project.config.judge)):
        if target and (day := shutdown_date(target, project.env)):
            yield (
                f"The provider retires {quote(target.label)} on {day}. Change `{key}.model` in a "
                "pull request before then, while the gate can still run both."
            )
