import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_memory.stats import paired_gain
from spatial_memory.study.figures import Contrast, corrected, macro, pooled


def sample(values, name="a"):
    return list(values), [f"{name}{place}" for place in range(len(values))], [1.0] * len(values)


@given(st.lists(st.lists(st.sampled_from([-1.0, 0.0, 1.0]), min_size=1, max_size=30), min_size=1, max_size=4))
def test_the_average_counts_each_data_set_once(sets):
    gain = paired_gain(*macro([sample(values, str(place)) for place, values in enumerate(sets)]))
    assert gain.points == pytest.approx(100 * np.mean([np.mean(values) for values in sets]))


def test_the_averages_interval_covers_the_truth():
    rng, gains, held = np.random.default_rng(0), {20: 0.15, 60: 0.0, 200: 0.03}, 0
    for _ in range(400):
        samples = []
        for photos, gain in gains.items():
            by_photo = rng.choice([1.0, -1.0, 0.0], photos, p=[0.1 + gain, 0.1, 0.8 - gain])
            samples.append(pooled([sample(by_photo, f"{photos}-")] * 2))
        found = paired_gain(*macro(samples))
        held += found.low <= 100 * np.mean(list(gains.values())) <= found.high
    assert 0.93 < held / 400 < 0.995


def test_a_seed_that_repeats_another_adds_no_certainty():
    once = sample([1.0] * 7 + [0.0] * 93)
    assert paired_gain(*pooled([once] * 3)).low == pytest.approx(paired_gain(*once).low)


def test_a_marginal_gain_does_not_stand_among_many_even_if_they_are_pending():
    marginal = Contrast("x", "m", "d", "sma", "none", sample([1.0] * 7 + [0.0] * 93))
    assert corrected([marginal])[0].verdict == "helped"
    among, *pending = corrected([marginal, *[Contrast("x", "m", "d", "rag", "none", None)] * 9])
    assert (among.gain.verdict, among.verdict, pending) == ("helped", "can't tell", [None] * 9)
    assert among.p_holm == pytest.approx(10 * among.p)
