"""Spends calls where they teach: on arms that might change a decision, and questions that might go either way."""

from collections import Counter, deque
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from spatial_memory.methods.base import Context, Step
from spatial_memory.methods.lift.estimate import Estimate, Estimator
from spatial_memory.methods.lift.gate import prices
from spatial_memory.methods.lift.ledger import Ledger, tied
from spatial_memory.methods.lift.policy import recalled
from spatial_memory.methods.lift.prior import Floats
from spatial_memory.methods.lift.shape import shape
from spatial_memory.values import Card, Episode, Plan, Query, Source
from spatial_memory.values.card import PLAIN

_ROUNDS_PER_PASS = 6
_NEGLIGIBLE = 0.002  # stop once a further call on every question would add less accuracy than this


class LiftLearner:
    """Works in rounds. Until all have been asked, half of a round is new questions, asked plainly and reflected on."""

    def __init__(
        self,
        queries: Sequence[Query],
        sources: Sequence[Source],
        past: Sequence[Episode],
        ledger: Ledger,
        estimator: Estimator,
        context: Context,
        calls: tuple[int, int],  # allowed for the plain prompt with or without cards, and for other tactics
    ) -> None:
        self._ledger, self._estimator = ledger, estimator
        self._rng = np.random.default_rng(abs(context.seed))
        ledger.add_questions(sources)
        # From here on a question goes by its place in the ledger.
        self._places = {ledger.questions[source.question]: place for place, source in enumerate(sources)}
        self._offered = {question: context.tactics(queries[place]) for question, place in self._places.items()}
        self._shapes = {question: shape(queries[place].task) for question, place in self._places.items()}
        self._sizes = np.bincount([ledger.question_types[q] for q in self._places], minlength=len(ledger.types) + 1)
        self._calls = {name: calls for offered in self._offered.values() for name, calls in offered.items()}
        for name in sorted(self._calls):
            ledger.add_tactic(name)

        self._ready: list[set[int]] = [set() for _ in self._sizes]  # by type, the questions with a plain outcome
        self._tried: dict[int, set[int]] = {}  # by arm
        for place, outcome in zip(ledger.link_arms, ledger.link_outcomes, strict=True):
            self._tried.setdefault(place, set()).add(ledger.asked[outcome])
        self._written = {ledger.questions.get(card.source.question) for card in ledger.cards.values() if card.source}
        done = set()
        for episode in past:
            question = self._admit(episode)
            if question is not None and (question in self._written or (episode.run and not episode.skipped)):
                done.add(question)
        self._new = deque(q for q in self._rng.permutation(list(self._places)).tolist() if q not in done)

        self._allowance = {False: calls[0] - len(self._new), True: calls[1]}  # by whether it is for tactics
        self._queue: deque[Step] = deque()
        self._out: deque[tuple[int, int]] = deque()  # arm and question of each step planned and not yet observed
        self._planned = 0
        self._round = max(8, len(sources) // _ROUNDS_PER_PASS)
        self._news = self._round  # results since the last round was planned
        self._idle = False  # whether that round was empty
        self.expected_steps = sum(calls)

    def next(self) -> Step | None:
        if not self._queue and (not self._idle or self._news >= self._round or (self._news and not self._out)):
            self._plan_round()
        return self._queue.popleft() if self._queue else None

    def observe(self, episode: Episode, card: Card | None) -> None:
        self._out.popleft()
        self._news += 1
        self._ledger.add_cards([card] if card else [])
        self._ledger.add_episodes([episode])
        self._admit(episode)

    def _admit(self, episode: Episode) -> int | None:
        """Opens a question to trials, if this is its plain outcome."""
        question = self._ledger.questions[episode.source.question]
        if episode.reward is None or episode.cards or episode.tactic != PLAIN or question not in self._places:
            return None
        self._ready[self._ledger.question_types[question]].add(question)
        return question

    def _plan_round(self) -> None:
        for _ in range(min(len(self._new), self._round // 2)):
            question = self._new.popleft()
            self._add(self._ledger.question_types[question], question, Plan(), reflect=question not in self._written)
        if any(self._ready) and any(calls > 0 for calls in self._allowance.values()):
            self._plan_trials(self._estimator.estimate(sweeps=4 if self._news <= len(self._out) * 9 else 12))
        self._idle, self._news = not self._queue, 0
        self.expected_steps = self._planned + len(self._new) + sum(self._allowance.values())
        if self._idle and not self._out:
            self.expected_steps = self._planned

    def _plan_trials(self, estimate: Estimate) -> None:
        worth = self._worth(estimate)
        waiting = np.bincount([question for _, question in self._out], minlength=len(estimate.ease)).astype(float)
        spent: set[int] = set()
        for flat in np.argsort(-worth, axis=None, kind="stable")[: np.count_nonzero(worth > _NEGLIGIBLE)].tolist():
            if len(self._queue) >= self._round:
                break
            place = flat // worth.shape[1]
            if place not in spent and not self._try(place, estimate, waiting):
                spent.add(place)

    def _worth(self, estimate: Estimate) -> Floats:
        """By arm, for each of its next few trials: the accuracy that such calls, one a question, are expected to add.

        This is the knowledge gradient: how much better the choice for a type becomes once the arm is measured further.
        """
        arms = self._ledger.arms
        types = np.array([arm.type for arm in arms])
        tactical = np.array([arm.tactic != PLAIN for arm in arms])
        usable = np.array([arm.tactic in self._calls if arm.tactic != PLAIN else bool(arm.cards) for arm in arms])
        gain = np.where(usable, estimate.gain() - prices(self._ledger), -1)
        gap = np.abs(gain - _best_rival(gain, 2 * types + tactical))[:, None]

        noise = np.array([1 - estimate.loadings[arm.tactic] ** 2 * 0.7 for arm in arms])[:, None] / 4
        out = Counter(place for place, _ in self._out)
        ahead = np.array([out[place] for place in range(len(arms))])[:, None] + np.arange(4 + self._round // 16)
        spread = np.maximum((estimate.gain(1) - estimate.gain(-1))[:, None] / 2, 1e-6)
        variance = 1 / (spread**-2 + ahead / noise)
        batch = np.clip(self._sizes[types] / 2, 8, 64)[:, None]
        shift = variance / np.sqrt(variance + noise / batch)
        better = shift * _density(gap / shift) - gap * ndtr(-gap / shift)
        calls = np.array([self._calls.get(arm.tactic, 1) for arm in arms])
        affordable = calls <= np.where(tactical, self._allowance[True], self._allowance[False])
        worth: Floats = better / batch * (self._sizes[types] * usable * affordable / calls)[:, None]
        return worth

    def _try(self, place: int, estimate: Estimate, waiting: Floats) -> bool:
        """Plans the arm on the least settled question that has not had it, if there is one."""
        arm = self._ledger.arms[place]
        tactical = arm.tactic != PLAIN
        questions = np.fromiter(self._ready[arm.type] - self._tried.get(place, set()), int)
        questions.sort()
        loading = estimate.loadings[arm.tactic]
        variance = 1 + loading**2 * (estimate.ease_variance[questions] - 1)
        level = estimate.plain[place] + estimate.lift[place] + loading * estimate.ease[questions]
        teaches = np.exp(-(level**2) / (np.pi * variance)) / variance / (1 + 0.3 * waiting[questions])
        for question in questions[np.argsort(-teaches * self._rng.uniform(0.9, 1, len(questions)))].tolist():
            calls = self._offered[question].get(arm.tactic)
            card = next((card for card in arm.cards.values() if not tied(card, self._ledger.sources[question])), None)
            if calls is not None and calls <= self._allowance[tactical] and (tactical or card):
                self._allowance[tactical] -= calls
                waiting[question] += 1
                shown = (recalled(card, self._shapes[question], self._ledger.types),) if card else ()
                self._add(place, question, Plan(shown, arm.tactic))
                return True
        return False

    def _add(self, place: int, question: int, plan: Plan, *, reflect: bool = False) -> None:
        self._queue.append(Step(self._places[question], plan, reflect, self._planned // len(self._places)))
        self._out.append((place, question))
        self._tried.setdefault(place, set()).add(question)
        self._planned += 1


def _best_rival(gain: Floats, contests: Floats) -> Floats:
    """For each arm, the best other gain in its contest. Going without, which gains 0, is always in it."""
    rival = np.zeros_like(gain)
    for contest in np.unique(contests):
        rows = contests == contest
        second, best = np.sort(np.append(gain[rows], 0))[-2:]
        rival[rows] = np.where(gain[rows] == best, second, best)
    return rival


def _density(z: Floats) -> Floats:
    density: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return density
