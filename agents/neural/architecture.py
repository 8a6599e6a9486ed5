from osotrio.agents.networks.architecture import Architecture

__all__ = ["Architecture"]
