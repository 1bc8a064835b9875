from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_memory.data import folds, split
from spatial_memory.values.errors import InputError
from tests.support.photos import jpeg, problem


def ids(parts):
    return [[each.id for each in part] for part in parts]


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("ab")), max_size=40), st.integers(2, 4), st.integers())
def test_folds_hold_each_row_once_and_keep_groups_whole(rows, count, seed):
    rows = [*rows, *((group, "a") for group in range(count))]
    problems = [problem(n, group=str(group), category=category) for n, (group, category) in enumerate(rows)]
    parts = folds(problems, count, seed)
    assert all(parts)
    assert sorted(int(each.id) for part in parts for each in part) == list(range(len(rows)))
    assert sum(len({each.group for each in part}) for part in parts) == len({group for group, _ in rows})
    assert all(part == sorted(part, key=int) for part in ids(parts))
    assert ids(folds(problems[::-1], count, seed)) == [part[::-1] for part in ids(parts)]


@pytest.mark.parametrize("share", [0.5, 0.2, 0.8])
def test_each_category_is_shared_out(share):
    sizes = {"common": 70, "less": 20, "rare": 10}
    problems = [problem(f"{name}{n}", category=name) for name, size in sizes.items() for n in range(size)]
    held = Counter(each.category for each in split(problems, share)[1])
    assert all(abs(held[name] - share * size) <= 1 for name, size in sizes.items())
    assert ids(split(problems, share)) == ids(split(problems, share)) != ids(split(problems, share, seed=1))


def test_both_sides_get_rows_and_groups():
    train, test = split([problem(n, jpeg(n % 2)) for n in range(6)], test_share=0.01)
    assert (len(train), len(test)) == (3, 3)
    assert {each.group for each in test} == {test[0].query.images[0].digest}


def test_one_cluster_cannot_be_split():
    with pytest.raises(InputError, match=r"4 question.* 1 independent group.*'group' column"):
        split([problem(n, jpeg(0)) for n in range(4)])
