"""The `osotrio` command."""
