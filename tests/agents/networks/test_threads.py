"""A call leaves nothing in a network that another thread's call could meet."""

from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from fourfold.agents import make_network
from fourfold.agents.networks.base import not_training

from ...helpers import random_positions

GAME = "connect_four"


def interrupt_once(layer, call):
    """When a forward pass first reaches the layer, make another thread run `call` to its end."""

    def run_other_thread(*_):
        hook.remove()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(call).result()

    hook = layer.register_forward_hook(run_other_thread)


def test_each_thread_gets_the_features_of_its_own_positions():
    network = make_network(GAME, kind="mlp", width=8)
    ours = random_positions(GAME, 4, seed=0)
    theirs = random_positions(GAME, 4, seed=1)
    expected = network.features(ours)

    interrupt_once(network.policy, lambda: network.features(theirs))
    assert torch.equal(network.features(ours), expected)


def test_threads_share_no_weights_that_were_cast_to_bfloat16():
    network = make_network(GAME, kind="resnet", width=8, blocks=1).placed("cpu", "bfloat16")
    positions = random_positions(GAME, 2)
    kernels = []

    class KeepKernels(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function is torch.ops.aten.convolution.default:
                kernels.append(args[1])
            return function(*args, **(kwargs or {}))

    def evaluate():
        with KeepKernels():
            network.evaluate(positions)

    interrupt_once(network.head, evaluate)
    evaluate()
    assert {kernel.dtype for kernel in kernels} == {torch.bfloat16}
    assert len({kernel.data_ptr() for kernel in kernels}) == len(kernels) == 8


def test_dropout_stays_off_until_the_last_caller_has_finished():
    dropout = nn.Dropout()
    first = not_training(dropout)
    first.__enter__()
    with not_training(dropout):
        first.__exit__(None, None, None)
        assert not dropout.training
    assert dropout.training
