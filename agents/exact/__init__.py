"""Solving positions exactly, and the agents and grades that rest on it."""
