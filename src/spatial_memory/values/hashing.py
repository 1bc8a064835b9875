"""Stable names for content."""

import hashlib
import json
import uuid


def digest(*content: object) -> str:
    """A 128-bit hash of JSON-like content, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def stable_uuid(*content: object) -> str:
    """A UUID that a replay of the same work gives again."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, digest(*content)))
