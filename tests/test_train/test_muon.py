import pytest
import torch

from osotrio.train.util.muon import Muon, orthogonalized


@pytest.mark.parametrize("shape", [(16, 64), (64, 16), (3, 48, 16)])
def test_singular_values_come_near_one_and_the_vectors_stay(shape):
    matrices = 1000 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    middle = left.mT @ orthogonalized([torch.ones(2, 16, 20), matrices])[1] @ right.mT
    values = middle.diagonal(dim1=-2, dim2=-1)
    assert 0.6 < values.min() <= values.max() < 1.25
    assert (middle - values.diag_embed()).abs().max() < 1e-3


def test_matrices_take_muons_step_and_other_weights_adams():
    matrix, bias = torch.zeros(16, 16, requires_grad=True), torch.zeros(16, requires_grad=True)
    matrix.grad, bias.grad = torch.diag(torch.linspace(1, 4, 16)), torch.linspace(1, 4, 16)
    Muon([matrix, bias], lr=0.5, weight_decay=0).step()
    assert bias.tolist() == pytest.approx([-0.5] * 16)
    assert matrix.diagonal().tolist() == pytest.approx([-0.5 * 0.2 * 4 * 0.92] * 16, rel=0.32)
