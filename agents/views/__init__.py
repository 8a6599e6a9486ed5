"""The paths by which the first release's saved `EnvSpec`s name their environments."""
