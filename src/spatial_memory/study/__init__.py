"""Studies: many runs from one plan, which share their calls and are compared fairly."""
