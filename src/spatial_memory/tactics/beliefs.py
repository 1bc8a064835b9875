"""How much a reply favours each option, so that several replies can be combined."""

import math
from collections.abc import Sequence
from dataclasses import replace

from spatial_memory.tactics.base import Solver
from spatial_memory.values import IMAGE_MARKER, LETTERS, Attempt, Query, Recalled, Reply

BRIEFLY = "Answer with a word or a short phrase."

Belief = list[float]  # a log-probability for each option, up to a constant; all 0 where the reply says nothing

_STATED = 2.0  # the weight of an answer that comes with no probabilities
_ARTICLES = ("the", "a", "an")


def choices(query: Query) -> tuple[str, ...]:
    """The answers that can be said in words; none if the question has no closed set of them."""
    if query.kind == "yes_no":
        return "yes", "no"
    return query.options if query.kind == "choice" and not has_image_options(query) else ()


def has_image_options(query: Query) -> bool:
    return any(IMAGE_MARKER in option for option in query.options)


def unlettered(query: Query) -> Query:
    return replace(query, options=())


def belief(labels: Sequence[str], reply: Reply, stated: int | None) -> Belief:
    """From the first token's probabilities where that token is what picks a label, else from the `stated` label."""
    openings = [
        next((word for word in label.lower().split() if word not in _ARTICLES), label.lower()) for label in labels
    ]
    mass = [0.0] * len(labels)
    decisive = False
    for rank, (token, logprob) in enumerate(sorted(reply.logprobs.items(), key=lambda item: -item[1])):
        begun = [i for i, word in enumerate(openings) if token.strip() and word.startswith(token.strip().lower())]
        if len(begun) == 1:
            mass[begun[0]] += math.exp(logprob)
            decisive |= rank == 0 and begun[0] == stated
    if not decisive:
        return [_STATED * (i == stated) for i in range(len(labels))]
    unlisted = math.exp(min(reply.logprobs.values()))
    return [math.log(max(share, unlisted, 1e-9)) for share in mass]


async def belief_in_words(query: Query, cards: Sequence[Recalled], solver: Solver) -> Belief:
    """Asks with no options shown."""
    reply = await solver.weighed(unlettered(query), cards, BRIEFLY)
    prediction = solver.read(query, reply).prediction
    return belief(choices(query), reply, None if prediction is None else _predictions(query).index(str(prediction)))


def verdict(query: Query, beliefs: Sequence[Belief], how: str) -> Attempt:
    """The option that the beliefs favour together. A tie is no answer."""
    totals = [sum(column) for column in zip(*beliefs, strict=True)]
    best = [i for i, total in enumerate(totals) if math.isclose(total, max(totals), abs_tol=1e-9)]
    if len(best) > 1:
        return Attempt(f"{how}, no option came out ahead.", None, "no_answer")
    prediction = _predictions(query)[best[0]]
    said = f"{prediction}. {query.options[best[0]]}" if query.options else prediction
    return Attempt(f"{how}.\nFinal Answer: {said}", prediction, "answered")


async def or_plain(attempt: Attempt, query: Query, cards: Sequence[Recalled], solver: Solver) -> Attempt:
    """Where a tactic comes to no answer, the question is asked the usual way."""
    return await solver.ask(query, cards) if attempt.status == "no_answer" else attempt


def _predictions(query: Query) -> Sequence[str]:
    return ("yes", "no") if query.kind == "yes_no" else LETTERS
