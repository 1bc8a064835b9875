"""Which questions are not independent of each other."""

from collections.abc import Sequence
from dataclasses import replace

from spatial_memory.data.checks import read_images
from spatial_memory.data.components import Components
from spatial_memory.values.image import Image
from spatial_memory.values.problem import Problem

_GROUP, _CONTENT = 0, 1  # a cluster takes its least tie as its name, so a group wins and `grouped` changes no name


def clusters(problems: Sequence[Problem]) -> list[str]:
    """For each problem, the name of the set that it is tied to, through any chain of shared groups or images.

    Where no row has a group, near-identical photos are ties too. Names don't depend on the order of the rows.
    """
    has_groups = any(problem.group for problem in problems)
    read_images(problems, (lambda image: image.digest) if has_groups else Image.check)
    tied = Components[tuple[int, str]]()
    ties = [_ties(problem) for problem in problems]
    for own in ties:
        tied.join(own)
    for shot in [] if has_groups else _shots(problems):
        tied.join([(_CONTENT, digest) for digest in shot])
    names = {tied.root(members[0]): min(members)[1] for members in tied.sets()}
    return [names[tied.root(own[0])] for own in ties]


def grouped(problems: Sequence[Problem]) -> list[Problem]:
    """The problems, with its cluster as the group of each that had none."""
    named = zip(problems, clusters(problems), strict=True)
    return [problem if problem.group else replace(problem, group=name) for problem, name in named]


def _ties(problem: Problem) -> list[tuple[int, str]]:
    content = [image.digest for image in problem.query.images] or [problem.query.digest]
    return [(_CONTENT, digest) for digest in content] + ([(_GROUP, problem.group)] if problem.group else [])


def _shots(problems: Sequence[Problem]) -> list[list[str]]:
    from spatial_memory.data.lookalikes import lookalike_sets

    sketches = {image.digest: image.sketch() for problem in problems for image in problem.query.images}
    digests = sorted(sketches)
    return [[digests[index] for index in shot] for shot in lookalike_sets(tuple(map(sketches.__getitem__, digests)))]
