"""The public Agent."""

from spatial_memory.agent.agent import Agent, Answer

__all__ = ["Agent", "Answer"]
