import asyncio
import random
import statistics
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_memory import Agent, Card, load_problems
from spatial_memory.methods.sma import Sma, blended_rank
from tests.support import world

CARD = Card("id", "task", "summary", "lesson", reward=1.0)
rewards = st.lists(st.floats(0, 1), max_size=40)


def embed(texts):
    """Dense, so that no two cosines tie."""
    noise = [np.random.default_rng(zlib.crc32(text.encode())).normal(0, 0.1, 256) for text in texts]
    return np.array(world.embed(texts)) + noise


def oracle(tasks, passes, delta, lag, continual):
    """The paper's algorithm, written without any of the product's code."""
    unit = [vector / np.linalg.norm(vector) for vector in embed(tasks)]

    def z(values):
        mean, spread = statistics.fmean(values), statistics.pstdev(values)
        return [max(-3, min(3, (value - mean) / spread)) if spread > 1e-9 else 0 for value in values]

    def apply(room, shown, reward, writes):
        for card in shown:
            card["n"] += 1
            card["c"] += reward
        if writes:
            bank.append({"room": room, "n": 0, "c": 0})

    bank, late, trace = [], [], []
    for epoch in range(passes):
        order = list(range(len(tasks)))
        random.Random(f"0:{epoch}").shuffle(order)
        for room in order:
            while len(late) >= lag:
                apply(*late.pop(0))
            near = [(card, cosine) for card in bank if (cosine := float(unit[room] @ unit[card["room"]])) >= delta]
            shown = []
            if near:
                by_cosine = z([cosine for _, cosine in near])
                by_trust = z([(1 + card["c"]) / (2 + card["n"]) for card, _ in near])
                rank = sorted(range(len(near)), key=lambda i: (-round(by_cosine[i] + by_trust[i], 6), -near[i][1], i))
                shown = [near[i][0] for i in rank[:3]]
            trace.append((room, [card["room"] for card in shown]))
            late.append((room, shown, world.is_right(*trace[-1]), epoch == 0 or continual))
    for step in late:
        apply(*step)
    return trace, [(card["room"], card["n"], (1 + card["c"]) / (2 + card["n"])) for card in bank]


def learned(agent):
    room = {card.id: world.room_of(card.task) for card in agent.bank.cards()}
    episodes = agent.bank.store.evidence().episodes
    trace = [(world.room_of(episode.source.text), [room[card] for card in episode.cards]) for episode in episodes]
    return trace, [(room[card], score.visits, score.value) for card, score in agent.bank.scores().items()]


@pytest.mark.parametrize(("lag", "writing"), [(1, "one-pass"), (1, "continual"), (5, "one-pass")])
def test_learning_matches_an_independent_oracle(questions, lag, writing):
    problems = load_problems(questions)
    settings = {"delta": 0.6, "writing": writing}
    agent = Agent(world.respond, embedder=embed, method="sma", passes=4, lag=lag, method_settings=settings)
    agent.learn(problems)

    trace, bank = learned(agent)
    expected_trace, expected_bank = oracle([p.query.task for p in problems], 4, 0.6, lag, writing == "continual")
    assert trace == expected_trace
    assert np.array(bank) == pytest.approx(np.array(expected_bank))
    assert sum(len(shown) == 3 for _, shown in trace) > len(trace) / 2


@pytest.mark.parametrize("method", ["sma", "memrl-gt", "lift"])
def test_result_does_not_depend_on_concurrency_or_arrival_order(questions, method):
    def run(concurrency, jitter):
        delays = random.Random(jitter)

        async def model(request):
            await asyncio.sleep(delays.random() * 0.004)
            return world.respond(request)

        agent = Agent(model, embedder=embed, method=method, passes=3, lag=6, concurrency=concurrency)
        agent.learn(load_problems(questions))
        return agent.bank.store.evidence(), dict(agent.bank.scores())

    assert run(1, 0) == run(16, 1) == run(3, 2)


@given(st.floats(0, 1))
def test_every_card_starts_alike(source_reward):
    assert Sma().value(Card("id", "task", "summary", "lesson", reward=source_reward), []) == 0.5


@given(rewards, st.randoms())
def test_order_of_rewards_does_not_matter(rewards, chance):
    assert Sma().value(CARD, rewards) == Sma().value(CARD, chance.sample(rewards, len(rewards)))


@given(st.floats(0, 1))
def test_few_visits_move_it_little_and_many_bring_it_to_the_mean(reward):
    assert abs(Sma().value(CARD, [reward]) - 0.5) == pytest.approx(abs(reward - 0.5) / 3)
    assert Sma().value(CARD, [reward] * 2000) == pytest.approx(reward, abs=1e-3)


def test_a_card_is_credited_only_by_later_visits(questions):
    agent = Agent(world.respond, embedder=embed, method="sma", passes=1, lag=1)
    agent.learn(load_problems(questions))
    newest = agent.bank.scores()[agent.bank.cards()[-1].id]
    assert (newest.visits, newest.value) == (0, 0.5)


def test_start_by_source_outcome_is_an_ablation():
    assert Sma(v0_spread=0.5).value(CARD, []) == 0.75


def test_ties_go_to_cosine_and_then_to_age():
    assert list(blended_rank(np.array([0.6, 0.8, 0.8]), np.array([0.5, 0.5, 0.5]), eta=1)) == [1, 2, 0]


def test_an_outlier_counts_for_no_more_than_three_deviations():
    cosines, values = np.full(101, 0.5), np.full(101, 0.5)
    values[0], cosines[1:3] = 1.0, 0.9  # z of 10 and of 7, both clipped to 3
    assert list(blended_rank(cosines, values, eta=0.5)[:3]) == [1, 2, 0]
