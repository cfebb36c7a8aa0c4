"""After the verdict: gets the base's reply to each case that a reviewer should read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gate.diff.substance import differences, gist_of
from gate.model.errors import GateError, Halt
from gate.model.messages import last_user_text
from gate.model.result import Note, ReplyPair
from gate.model.snapshots import Run
from gate.model.text import clip, counted, quote
from gate.model.trials import (
    COMPARED_CHARS,
    KEPT_CHARS,
    Round,
    Trial,
    abridged,
    deciding_place,
    dialogue,
)
from gate.project.setup import Setup
from gate.reports.failures import spoken
from gate.reports.word_diff import around, focus
from gate.session import run_folder
from gate.session.base import Base
from gate.session.pool import Pool
from gate.session.session import Session
from gate.verdict.plan import Plan

Trials = Mapping[str, Sequence[Trial]]
# An answer has changed once this many replies of each side agree on that. Each step adds one.
_CONFIRMING = ((2, 1), (2, 2), (3, 3))


class Compared(NamedTuple):
    pairs: dict[str, ReplyPair]
    notes: list[Note]


async def compare_replies(
    setup: Setup, plan: Plan, run: Run, session: Session, base: Base, news: set[str]
) -> Compared:
    """Pairs the replies of the cases that are `news`, and with `--diff` those of all."""
    comparer = _Comparer(setup, run, session, base)
    wanted = set(run.trials) if setup.options.diff else news
    halted = ""
    if setup.options.diff or (plan.mode == "check" and wanted - run.on_base.keys()):
        halted = await session.supervised(comparer.ask(wanted, setup.options.diff))
    pairs = comparer.pairs(wanted | run.on_base.keys()) if base.state != "absent" else {}
    lacking = [i for i in run.trials if i not in pairs or i in comparer.unsettled]
    if not (setup.options.diff and lacking) or base.state == "same":
        return Compared(pairs, [])
    why = quote(halted or base.obstacle or "a side gave no reply", 300)
    text = f"The answers of {counted(len(lacking), 'case')} could not be compared: {why}."
    return Compared(pairs, [Note(text, True)])


class _Comparer:
    def __init__(self, setup: Setup, run: Run, session: Session, base: Base) -> None:
        self._out, self._run, self._session, self._base = setup.options.out, run, session, base
        self._todays: dict[str, list[Trial]] = {}
        # Trials of the change that count for nothing but this.
        self._further: dict[str, list[Trial]] = {}
        # By case: the turn, and the kinds in which it differs.
        self._changed: dict[str, tuple[int, tuple[str, ...]]] = {}
        self.unsettled: set[str] = set()

    async def ask(self, cases: set[str], confirms: bool) -> None:
        try:
            if pool := await self._base.pool():
                await pool.fill(dict.fromkeys(sorted(cases), 1), "Asking the old version", False)
                if confirms:
                    await self._confirm(pool, sorted(cases))
        except GateError as error:
            raise Halt(error.cause) from None

    async def _confirm(self, old: Pool, cases: list[str]) -> None:
        self._load(set(cases))
        new: Pool | None = None
        self.unsettled = set(filter(self._differing, cases))
        for on_base, on_change in _CONFIRMING:
            doubted = sorted(self.unsettled)
            await old.fill(dict.fromkeys(doubted, on_base), "Confirming changed answers", False)
            more = {i: n for i in doubted if (n := on_change - len(self._todays[i])) > 0}
            if more:
                new = new or await self._session.pool(self._session.change, doubted, log=self._keep)
                await new.fill(more, "Confirming changed answers", fresh=True)
            self.unsettled = set(filter(self._differing, doubted))
        self._changed = {i: found for i in self.unsettled if (found := self._differing(i))}
        self.unsettled = set()

    def _keep(self, trial: Trial) -> None:
        self._further.setdefault(trial.case, []).append(abridged(trial, COMPARED_CHARS))

    def _load(self, cases: set[str]) -> None:
        """Reads today's trials back from the run's folder, where their replies are whole."""
        if lacking := cases - self._todays.keys():
            whole = run_folder.trials_by_case(self._out, COMPARED_CHARS, lacking)
            self._todays |= {i: whole.get(i) or self._run.all_trials.get(i, []) for i in lacking}

    def _differing(self, case: str) -> tuple[int, tuple[str, ...]] | None:
        """Returns the first turn in which the two sides differ in substance, and in what."""
        sides = [
            [turns for trial in trials if (turns := _answered_turns(trial))]
            for trials in (
                self._base.replies.get(case, ()),
                [*self._todays[case], *self._further.get(case, ())],
            )
        ]
        for turn in range(min(map(len, sides[0] + sides[1])) if all(sides) else 0):
            old, new = (
                [
                    gist_of(reply, last_user_text(t[turn].messages))
                    for t in side
                    if (reply := t[turn].reply)
                ]
                for side in sides
            )
            if kinds := differences(old, new):
                return turn, kinds
        return None

    def pairs(self, cases: set[str]) -> dict[str, ReplyPair]:
        self._load(cases := cases & self._base.replies.keys())
        found = {i: self._pair(i) for i in cases}
        return {i: pair for i, pair in found.items() if pair}

    def _pair(self, case: str) -> ReplyPair | None:
        olds = [trial for trial in self._base.replies[case] if _answered_turns(trial)]
        news = [trial for trial in self._todays[case] if trial.status != "error" and trial.rounds]
        if not (olds and news):
            return None
        statuses = [trial.status for trial in self._base.trials.get(case, ())]
        old = max(olds, key=lambda trial: statuses.count(trial.status))
        # A failure is what a reviewer looks for, unless the old version failed too.
        new = next((t for t in news if t.status != old.status), news[0])
        turn, kinds = self._changed.get(case, (None, ()))
        if any(t.failed_overall or t.rounds[-1].simulated for t in (old, new)):
            # No one turn is at fault, or the two were not asked the same.
            opening = last_user_text(new.rounds[0].messages)
            return _pair_of(opening, (dialogue(old.rounds), 0), (dialogue(new.rounds), 0), kinds)
        before, after = _answered_turns(old), _turns(new)
        if turn is None or new.status != old.status:
            # A trial ends at the turn that fails.
            turn = min(len(before), len(after)) - 1
        asked = last_user_text(after[turn].messages)
        return _pair_of(asked, _said(before[turn]), _said(after[turn]), kinds)


def _turns(trial: Trial) -> list[Round]:
    """Returns each turn's last round, with the message that opened the turn."""
    turns: list[Round] = []
    for each in trial.rounds:
        opening = turns.pop() if each.repair else each
        turns.append(Round(opening.messages, each.reply, each.checks, simulated=each.simulated))
    return turns


def _answered_turns(trial: Trial) -> list[Round]:
    """Returns the scripted turns that have a reply."""
    return (
        [each for each in _turns(trial) if each.reply and not each.simulated]
        if trial.status != "error"
        else []
    )


def _pair_of(
    asked: str, old: tuple[str, int], new: tuple[str, int], kinds: tuple[str, ...]
) -> ReplyPair:
    (before, at_before), (after, at_after) = old, new
    at_before, at_after = focus(before, after, at_before, at_after)
    before, at_before = around(before, at_before, KEPT_CHARS)
    after, at_after = around(after, at_after, KEPT_CHARS)
    return ReplyPair(clip(asked, KEPT_CHARS), before, after, (at_before, at_after), kinds)


def _said(turn: Round) -> tuple[str, int]:
    """Returns the reply with its tool calls, and the place in it that decided a check."""
    if turn.reply is None:
        return "(no reply)", 0
    text, at = spoken(turn.reply), deciding_place(turn)
    return text, at and max(1, at + len(text) - len(turn.reply.text.rstrip()))
