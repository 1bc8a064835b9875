"""Cards: how they are written, checked, compared and shown."""
