"""Lets a model draft a case for an unguarded sentence, and keeps those that do guard it."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import structs

from gate.audit.auditor import words_of
from gate.audit.files import DRAFTS
from gate.audit.guards import FAILURES, PASSES, GuardSearch, likeness
from gate.audit.sampler import VariantSampler
from gate.audit.variants import Variants
from gate.checks.judge_answers import sole_object
from gate.explain.prompt_files import prompts_of
from gate.model.cases import Case
from gate.model.errors import Crash, GateError, Outage
from gate.model.messages import MessageDict
from gate.model.replies import Request
from gate.model.target import Target
from gate.model.text import clip, digest, quote
from gate.output import redacted, redacted_data
from gate.project.files.documents import as_yaml
from gate.project.files.paths import shown
from gate.project.files.yaml_text import parse_yaml
from gate.project.project import Project, suite_reader
from gate.session.caller import Caller
from gate.targets.chat_model import ChatModel

ATTEMPTS = 2
# What a draft that is kept at once takes.
CALLS_A_DRAFT = 1 + PASSES + FAILURES
_HEADER = (
    "# Written by a model. Each case passed with its sentence and failed without it.\n"
    "# Read them, and move those that ask for the right thing into the suite.\n"
)
# A draft chooses from these alone, since other checks can name files and run code.
_MATCHES = {
    "contains": "a word or number that every right reply has",
    "not-contains": "a word that no right reply has",
    "judge": "a rubric of one sentence, for where no word will do",
}
_REQUEST = """An assistant has this prompt:

<prompt>
{prompt}
</prompt>

Write a test for this sentence of it:

<sentence>
{sentence}
</sentence>

The test is a message that a real user might send, and a check of the reply. The reply must pass \
when the prompt has the sentence, and fail when it does not. The message must not give the answer \
away, nor ask about the prompt itself.

Answer with JSON only: {{"input": "<the message>", "match": "<a check>", "expected": "<its text>"}}
The checks, and the text that each takes:
{matches}"""
log = logging.getLogger(__name__)


class _Unfit(Exception):
    """Tells the model what is wrong with its draft."""


def drafting_model(project: Project) -> Target:
    target = project.config.target
    if project.config.judge:
        return project.config.judge
    if isinstance(target, ChatModel):
        return structs.replace(target, system_prompt=None, prompt=None, tools=())
    remedy = "Add `judge: {type: openai, model: ...}` to the config"
    raise GateError(shown(project.file), "`--suggest` needs a model to write the drafts", remedy)


class Drafter:
    """`kept` holds the drafts that are proven so far, and `finished` the sentences done with."""

    def __init__(
        self,
        project: Project,
        variants: Variants,
        sampler: VariantSampler,
        writer: Caller,
        spellings: Sequence[int],
    ) -> None:
        self._project, self._variants, self._sampler = project, variants, sampler
        self._writer, self._spellings = writer, spellings
        self.kept: dict[int, dict[str, Any]] = {}
        self.finished: set[int] = set()
        self.error = ""

    @property
    def text(self) -> str:
        return _HEADER + "".join(f"\n{as_yaml([self.kept[at]])}" for at in sorted(self.kept))

    async def draft(self, position: int) -> None:
        messages: list[MessageDict] = [{"role": "user", "content": self._request(position)}]
        try:
            for attempt in range(ATTEMPTS):
                reply = await self._writer.ask(Request.of(DRAFTS, attempt, messages), fresh=True)
                try:
                    row = self._row(position, reply.text)
                    await self._prove(position, self._case(row))
                    self.kept[position] = row
                    break
                except _Unfit as flaw:
                    log.debug("A draft is dropped. %s", str(flaw))
                    messages.append({"role": "assistant", "content": reply.text or "(nothing)"})
                    messages.append({"role": "user", "content": f"{flaw} Write another."})
            self.finished.add(position)
        except (Crash, Outage) as error:
            self.error = quote(str(error), 300)

    def _request(self, position: int) -> str:
        config = self._project.config
        matches = (f"- {name}: {_MATCHES[name]}" for name in self._matches)
        request = _REQUEST.format(
            prompt="\n\n".join(each.text for each in prompts_of(config.target).values()),
            sentence=self._variants.sentences[position].text,
            matches="\n".join(matches),
        )
        return redacted(request)

    @property
    def _matches(self) -> list[str]:
        return [name for name in _MATCHES if name != "judge" or self._project.config.judge]

    def _row(self, position: int, reply: str) -> dict[str, Any]:
        draft, sentence = sole_object(reply, "input") or {}, self._variants.sentences[position]
        asked, match, expected = (draft.get(key) for key in ("input", "match", "expected"))
        if not (isinstance(asked, str) and type(expected) in (str, int, float)):
            raise _Unfit("That is not in the form I asked for.")
        if match not in self._matches:
            raise _Unfit(f"The check must be one of: {', '.join(self._matches)}.")
        nearest, model = self._nearest(sentence.text), self._writer.target.label
        row = {
            "id": f"suggested-{digest([sentence.text, asked])[:8]}",
            "category": nearest.category,
            "description": f"Written by a model ({model}) to guard: {clip(sentence.text, 200)}",
            "input": asked,
            "match": match,
            "expected": str(expected),
        }
        # The prompt's template may need them. One named `input` would stand in for the message.
        variables = {name: value for name, value in nearest.vars.items() if name != "input"}
        cleaned: dict[str, Any] = redacted_data(row | ({"vars": variables} if variables else {}))
        return cleaned

    def _nearest(self, sentence: str) -> Case:
        cases = self._project.cases
        scores = likeness({case.id: words_of(case) for case in cases}, {0: sentence})
        return max(cases, key=lambda case: scores[case.id].get(0, 0))

    def _case(self, row: dict[str, Any]) -> Case:
        """Returns the draft's case as it will be read from the file."""
        project = self._project
        try:
            [[fields]] = parse_yaml(as_yaml([row]), DRAFTS)
            case = suite_reader(project.file, project.config).read_case(fields)
            project.scripts([case])
        except (GateError, UnicodeError) as error:
            raise _Unfit(f"That is no valid test: {error}.") from None
        return case

    async def _prove(self, position: int, case: Case) -> None:
        sample = partial(self._sampler.sample, {case.id: case}, "Trying a draft")
        sentence = {position: self._variants.sentences[position].text}
        search = GuardSearch(sentence, {case.id: ""}, sample, self._spellings)
        await search.run()
        if search.unsteady:
            raise _Unfit("The assistant failed that test although it had the sentence.")
        if (guarded := search.is_guarded(position)) is None:
            raise Outage(self._sampler.last_error)
        if not guarded:
            raise _Unfit("The assistant passed that test without the sentence.")
