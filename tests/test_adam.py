import copy

import torch

from pipeline.compute.adam import CpuAdam


def test_adam_on_a_cpu_equals_torchs_class_and_goes_on_from_its_state():
    torch.manual_seed(1)
    theirs = [torch.randn(shape, requires_grad=True) for shape in ((5, 3), (3,), (4,))]
    ours = copy.deepcopy(theirs)

    def groups(weights):  # the last weight never gets a gradient
        first = {"params": weights[:1], "lr": 0.1, "weight_decay": 0.01}
        return [first, {"params": weights[1:], "lr": 0.02}]

    reference, adam = torch.optim.Adam(groups(theirs), fused=True), CpuAdam(groups(ours))
    for step in range(6):
        if step == 3:
            saved = copy.deepcopy(reference.state_dict())
            torch.testing.assert_close(adam.state_dict()["state"], saved["state"], rtol=0, atol=0)
            (adam := CpuAdam(groups(ours))).load_state_dict(saved)
        for optimiser, (matrix, vector, _) in ((reference, theirs), (adam, ours)):
            (matrix @ vector).sin().sum().backward()
            optimiser.step()
            optimiser.zero_grad()
    assert all(map(torch.equal, ours, theirs))
