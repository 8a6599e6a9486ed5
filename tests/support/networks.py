"""Networks as a researcher would write them. A stored sample has weights for `Net`."""

import math

from torch import nn


class Net(nn.Module):
    def __init__(self, input_shape, num_actions, num_values, width=8):
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Flatten(), nn.Linear(math.prod(input_shape), width), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(width, num_actions), nn.Linear(width, num_values)

    def forward(self, planes):
        hidden = self.trunk(planes)
        return self.policy(hidden), self.value(hidden)


class Regularized(Net):
    def __init__(self, input_shape, num_actions, num_values, width=8):
        super().__init__(input_shape, num_actions, num_values, width)
        self.trunk.extend([nn.BatchNorm1d(width), nn.Dropout(0.1)])


class TiedAndFrozen(Net):
    def __init__(self, input_shape, num_actions, num_values):
        super().__init__(input_shape, num_actions, num_values)
        self.trunk.extend([nn.Linear(8, 8), nn.Linear(8, 8)])
        self.trunk[4].weight = self.trunk[3].weight
        self.trunk[1].requires_grad_(False)
        self.unused = nn.Linear(2, 2)
