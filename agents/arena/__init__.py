"""The game loop, and what is built on it: records, evaluation, tournaments and grading."""
