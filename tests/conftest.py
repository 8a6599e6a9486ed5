import os

# Compiled code checks no bounds unless asked to, and Numba reads this when it is imported.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
# Tests run side by side, and threads that wait for a busy core slow torch down many times over.
os.environ["OMP_NUM_THREADS"] = "1"

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=12)
settings.load_profile("seeded")
