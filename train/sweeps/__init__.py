"""Many runs, over seeds and a grid of settings, summed up in one table and one plot."""
