"""The gateway: a model's server, with the bank's memory in front of it."""
