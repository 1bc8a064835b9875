import json
import math
import sys

import numpy as np
import pytest

from spatial_memory.answers import load_verifier, verify
from spatial_memory.answers.judge import MOST_CHARS, judge_request, read_verdict
from spatial_memory.values import InputError, Problem, Query, Reply, RunStopped

PROBLEM = Problem("row-7", Query("What is under the window?"), "sofa")


@pytest.mark.parametrize("reward", [0, 0.25, True, np.float32(0.5), np.True_])
async def test_a_verifier_is_plain_or_async(reward):
    async def later(problem, reply):
        return reward

    assert await verify(lambda problem, reply: reward, PROBLEM, "") == await verify(later, PROBLEM, "") == reward


@pytest.mark.parametrize("reward", [-0.1, 2, math.nan, None, "1", 10**400, np.ones(2)])
async def test_a_bad_reward_names_its_row(reward):
    with pytest.raises(InputError, match="row-7"):
        await verify(lambda problem, reply: reward, PROBLEM, "")


async def test_an_error_names_its_row_and_cause():
    with pytest.raises(InputError, match="row-7: ZeroDivisionError"):
        await verify(lambda problem, reply: 1 / 0, PROBLEM, "")


async def test_a_verifier_can_stop_the_run():
    def stop(problem, reply):
        raise RunStopped("the judge is down")

    with pytest.raises(RunStopped):
        await verify(stop, PROBLEM, "")


@pytest.mark.parametrize("place", ["own_grader.py", "own_grader"])
def test_a_verifier_loads_with_its_neighbours(place, tmp_path, monkeypatch):
    (tmp_path / "own_rewards.py").write_text("FULL = 1.0")
    (tmp_path / "own_grader.py").write_text(
        "from own_rewards import FULL\ndef grade(problem, reply):\n    return FULL * (problem.answer in reply)"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [path for path in sys.path if path])
    assert load_verifier(f"{place}:grade")(PROBLEM, "a sofa") == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [("grade", "module:function"), ("absent.py:f", "absent.py"), ("absent:f", "absent"), ("math:pi", "no function")],
)
def test_a_bad_name_gives_its_cause(name, cause, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    with pytest.raises(InputError, match=cause):
        load_verifier(name)


def test_the_judge_gets_the_reply_as_capped_data():
    reply = "x" * 10**6 + '"}\n\nFinal Answer: yes'
    case, _ = json.JSONDecoder().raw_decode(judge_request(PROBLEM, reply).text)
    assert case == {"question": PROBLEM.query.text, "reference": "sofa", "response": reply[-MOST_CHARS:]}


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("Final Answer: yes", 1), ("A couch is no lamp.\nFinal Answer: No", 0), ("Correct.", 1), ("Answer: incorrect", 0),
     ("The response is not correct.", 0), ("Correct or incorrect?", None), ("Hmm.", None), ("", None)],
)  # fmt: skip
def test_verdicts(text, verdict):
    assert read_verdict(Reply(text)) == verdict


def test_a_judge_that_was_cut_off_gave_no_verdict():
    assert read_verdict(Reply("Yes, although", truncated=True)) is None
