"""Recall, ask, verify, record, reflect."""
