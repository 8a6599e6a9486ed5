"""`Agent`, every kind of agent, and `make_agent`."""
