"""Which cases need more trials before a verdict: a pure function of the counts so far.

Reruns stop early only to pass. A drop is tested only after every case has had its full number
of trials, so looking at the counts on the way adds no false alarms.
"""

from collections.abc import Mapping
from fractions import Fraction

from gate.model.counts import Counts
from gate.model.policy import Policy
from gate.model.records import Record
from gate.model.suite import Suite
from gate.verdict.baseline import Baseline
from gate.verdict.decide import alpha_for, rose
from gate.verdict.evidence import Evidence, gather
from gate.verdict.statistics import cases_lost

# A drop this much over the threshold will not melt, so the remaining trials go in one batch.
HOPELESS_EXCESS = Fraction(3, 20)


class Plan(Record):
    """All that decides how many trials each case gets."""

    suite: Suite
    policy: Policy
    baseline: Baseline | None = None
    fingerprint: str = ""
    first_trials: int = 1
    recording: bool = False
    accepting: bool = False
    # For a run that is only reported: the trials that it is to make, and no more.
    fixed: dict[str, int] | None = None

    @property
    def gating(self) -> bool:
        return self.fixed is None

    def without_gating(self) -> "Plan":
        """The same opening trials, with no baseline, no limits and no reruns."""
        policy = Policy(
            max_error_rate=self.policy.max_error_rate,
            quarantine=self.policy.quarantine,
            scorecard=self.policy.scorecard,
        )
        return Plan(self.suite, policy, fixed=self.opening())

    def opening(self) -> dict[str, int]:
        """The trials of each case that are needed whatever the results."""
        if self.fixed is not None:
            return self.fixed
        wanted = self.policy.baseline_trials if self.recording and self.policy.confirm else 1
        pooled: Mapping[str, Counts] = {}
        if self.baseline and self.baseline.latest.stamp.fingerprint == self.fingerprint:
            pooled = {} if self.accepting else self.baseline.counts
        return {
            case_id: max(self.first_trials, wanted - pooled.get(case_id, Counts()).trials)
            for case_id in self.suite
        }

    def further(self, counts: Mapping[str, Counts]) -> dict[str, int]:
        """For each case that needs more trials, how many it should have in all."""
        if not (self.gating and self.policy.confirm):
            return {}
        gathered = gather(self.suite, counts, self.baseline, self.policy).values()
        wanted: dict[str, int] = {}
        for evidence in gathered:
            wanted |= _confirming(evidence)
        level = alpha_for(len(gathered), self.policy)
        if self.recording and not wanted and any(rose(each, level) for each in gathered):
            # A better run starts a level of its own, with no older trials to lean on.
            wanted = dict.fromkeys(self.suite, self.policy.baseline_trials)
        return {i: number for i, number in wanted.items() if number > counts[i].attempts}


def _confirming(evidence: Evidence) -> dict[str, int]:
    policy, counts = evidence.policy, evidence.counts
    if not counts or evidence.too_many_errors:
        return {}
    most = policy.confirm_trials
    fewest_trials = min(each.attempts for each in counts.values())
    if fewest_trials >= most:
        return {}
    fall = max(evidence.drop or Fraction(0), evidence.creep)
    if fewest_trials > 1 and fall > policy.threshold + HOPELESS_EXCESS:
        return dict.fromkeys(counts, most)
    whole = dict.fromkeys(counts, fewest_trials + 1)
    if evidence.under_floor:
        return whole
    if not evidence.pairs:
        return whole if fall > _melted(policy, fewest_trials) else {}

    # Failures of cases that always passed are the sign of harm spread thin, which only rerunning
    # every case can measure. Noise from the flaky cases can hide it in the total.
    steady_loss = cases_lost([pair for pair in evidence.pairs.values() if pair.before.clean])
    steady_fall = steady_loss / len(evidence.pairs)
    if fewest_trials == 1 and (
        steady_fall > policy.threshold or (fall > 0 and steady_fall > _melted(policy, 1))
    ):
        return whole
    if min(steady_fall, fall) > _melted(policy, fewest_trials):
        return whole

    # Otherwise the drop sits in cases that vary anyway, and rerunning just those settles it.
    doubtful = [
        i for i, pair in evidence.pairs.items() if not (pair.before.clean and pair.now.clean)
    ]
    doubtful_trials = min((counts[i].attempts for i in doubtful), default=most)
    if doubtful_trials < most:
        unsettled = fall > _melted(policy, doubtful_trials)
        return dict.fromkeys(doubtful, doubtful_trials + 1) if unsettled else {}
    return whole if fall > policy.threshold else {}


def _melted(policy: Policy, trials: int) -> Fraction:
    """The drop that needs no further trial. One trial can understate it, so it is held to half."""
    return policy.threshold if trials > 1 else policy.threshold / 2
