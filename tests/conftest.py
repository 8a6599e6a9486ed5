import os

# Compiled code checks no bounds unless asked to, and Numba reads this when it is imported.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=12)
settings.load_profile("seeded")
