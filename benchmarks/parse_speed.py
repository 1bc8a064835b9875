"""Times the answer parsers on usual replies, and on hostile ones of two sizes."""

import timeit
from functools import partial

from spatial_memory.answers import parse
from spatial_memory.values import Kind, Query

ANSWERS: dict[Kind, str] = {
    "choice": "B",
    "yes_no": "yes",
    "count": "4",
    "number": "1.5 m",
    "text": "sofa",
    "point": "[(0.2, 0.3)]",
}
QUERIES = [Query("Is the cup left or right of the bowl?", options=("left", "right"), kind=kind) for kind in ANSWERS]
REASONING = "The cup is near the left edge, at about x=120, while the bowl is **further** along the table.\n" * 20
USUAL = {
    "a bare answer": "{}",
    "2 kB of reasoning, then a final answer": REASONING + "Final Answer: {}",
    "one sentence, no label": "The cup is to the right of the bowl.",
    "2 kB of reasoning, no label": REASONING,
}
HOSTILE = [
    *' a1*(<["',
    *("1\n", "A. ", "Answer: ", "the answer is x. ", "\\boxed{", '{"answer":', "</think>", "wait ", "(0.1, 0.2) "),
]


def seconds(query: Query, reply: str, repeats: int) -> float:
    return min(timeit.repeat(partial(parse, query, reply), number=1, repeat=repeats))


if __name__ == "__main__":
    for name, form in USUAL.items():
        times = [seconds(query, form.format(ANSWERS[query.kind]), 200) * 1e6 for query in QUERIES]
        print(f"{name}: {min(times):.0f} to {max(times):.0f} µs, by kind")
    for size in (100_000, 1_000_000):
        worst = max(seconds(query, piece * (size // len(piece)), 1) for piece in HOSTILE for query in QUERIES)
        print(f"the worst hostile reply of {size:,} characters: {worst * 1e3:.0f} ms")
