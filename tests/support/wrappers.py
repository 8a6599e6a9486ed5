"""Gymnasium wrappers of Otrio that several tests train under."""

import gymnasium


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return 26 - action

    def action_masks(self):
        return self.env.get_wrapper_attr("action_masks")()[::-1]
