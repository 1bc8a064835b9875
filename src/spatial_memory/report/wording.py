"""Names and small phrases that the figures share."""

from spatial_memory.values.records import BEST_TACTIC, CARDS_ONLY, NO_MEMORY, TACTICS_ONLY

_ARMS = {
    NO_MEMORY: "No memory",
    CARDS_ONLY: "Cards alone",
    TACTICS_ONLY: "Tactics alone",
    BEST_TACTIC: "Best single tactic",
}


def arm_label(name: str) -> str:
    return _ARMS.get(name, name)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share_text(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def clipped(text: str, most: int) -> str:
    """Keeps both ends, for a reply's answer comes last."""
    if len(text) <= most + 60:
        return text
    half = most // 2
    return f"{text[:half]} [… {len(text) - 2 * half:,} characters left out …] {text[-half:]}"
