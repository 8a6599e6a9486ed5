"""A stable-baselines3 model of a user's as an agent."""
