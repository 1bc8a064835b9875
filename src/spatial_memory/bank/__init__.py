"""The public Bank."""

from spatial_memory.bank.bank import Bank

__all__ = ["Bank"]
