from osotrio.agents.gym.vector import NativeVectorEnv

__all__ = ["NativeVectorEnv"]
