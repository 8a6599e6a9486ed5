from osotrio.agents.gym.single import SingleAgentEnv

__all__ = ["SingleAgentEnv"]
