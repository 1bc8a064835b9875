"""What `--protocol paper` implies."""

from typing import TYPE_CHECKING, Any

from spatial_memory.methods import method_class

if TYPE_CHECKING:
    from spatial_memory.settings.resolve import Setup

PAPER: dict[str, Any] = {
    "method": "sma",
    "embedder": "openai/text-embedding-3-large",
    "temperature": 0.0,
    "top_p": 1.0,
    "repetition_penalty": 1.5,
    "presence_penalty": 1.0,
    "max_tokens": 32768,
}


def has_paper_embedder(embedder: str) -> bool:
    """Under any provider. The paper's thresholds fit this embedder alone."""
    return embedder.endswith("text-embedding-3-large")


def departures(setup: "Setup") -> list[str]:
    """A sentence for each way in which a run under the paper's protocol differs from the paper."""
    settings = setup.settings
    if settings.protocol != "paper":
        return []
    chosen = settings.model_dump() | settings.method_settings
    wanted = PAPER | method_class(settings.method)().model_dump() | {"reflector": settings.model, "tactics": []}
    if settings.method != "lift":  # the baselines are the paper's too
        del wanted["method"]
    if has_paper_embedder(settings.embedder):
        wanted |= {"embedder": settings.embedder} | ({"delta": setup.paper_delta} if "delta" in wanted else {})
    found = [f"{name} is {chosen[name]}, not {value}" for name, value in wanted.items() if chosen[name] != value]
    if "delta" in chosen and chosen["delta"] is None and settings.method != "none":
        found.append("the threshold is taken from the tasks, for the paper has none for this data and embedder")
    if settings.verifier or settings.judge:
        found.append("answers are not scored by the paper's rules alone")
    if settings.lag != 1 and settings.method != "none":
        found.append("steps overlap, where the paper's run one at a time (--lag 1)")
    return [f"Departs from the paper: {departure}." for departure in found]
