"""Run by torchrun: each way to share out a model gives the stock model's gradients."""

import copy

import torch
from torch import distributed
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.nn.parallel import DistributedDataParallel

import wavetile as wt
from comparison import (
    AUTOCAST_BOUND,
    assert_same_gradients,
    gradients,
    seed,
    storing_logits,
    with_lora,
)
from manual import documented
from parakeet import batch, parakeet


def sharded(*units, **options):
    def share_out(model):
        mesh = distributed.init_device_mesh("cpu", (2,))
        for unit in units:
            (module,) = (x for name, x in model.named_modules() if name.endswith(unit))
            fully_shard(module, mesh=mesh, **options)
        return fully_shard(model, mesh=mesh)

    return share_out


def whole(gradient):
    return gradient.full_tensor() if hasattr(gradient, "full_tensor") else gradient


def gradients_after_two_batches(model):
    for index in range(2):
        seed()
        model(**batch(seed=2 * index + distributed.get_rank())).loss.backward()
    return {name: whole(each) for name, each in gradients(model).items()}


def compare(name, model, share_out, **tolerance):
    expected = gradients_after_two_batches(share_out(copy.deepcopy(model)))
    for patched in (
        share_out(wt.patch(copy.deepcopy(model))),
        wt.patch(share_out(copy.deepcopy(model))),
    ):
        with storing_logits(False):
            found = gradients_after_two_batches(patched)
        assert_same_gradients(found, expected, **tolerance)
    print(f"{name} agrees")


def compare_the_guides_model():
    seed()
    model = documented("Joiner")(8, 5)
    inputs = [torch.randn(2, 6, 8), torch.randn(2, 3, 8), torch.randint(1, 5, (2, 2))]
    inputs += torch.tensor([6, 5]), torch.tensor([2, 1])
    model(*inputs).backward()
    mine = [each[distributed.get_rank()][None] for each in inputs]
    for share_out in (DistributedDataParallel, sharded(), sharded("output")):
        replica = copy.deepcopy(model)
        replica.zero_grad()
        shared = share_out(replica)
        shared(*mine).backward()
        found = {name: whole(each) for name, each in gradients(replica).items()}
        assert_same_gradients(found, gradients(model))
    print("the guide's model agrees")


distributed.init_process_group("gloo")
seed()
plain, adapted = parakeet(), with_lora(parakeet())
compare("DDP", plain, DistributedDataParallel)
compare("DDP with LoRA", adapted, DistributedDataParallel)
compare("FSDP2", plain, sharded())
compare("FSDP2 with the joint as a unit", plain, sharded("joint"))
compare("FSDP2 with the head as a unit", plain, sharded("joint.head"))
compare("FSDP2 with LoRA in the joint's unit", adapted, sharded("joint"))
compare("FSDP2 with LoRA in the head's unit", adapted, sharded("joint.head"))
in_16_bits = sharded("joint", mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
compare("FSDP2 with the joint in bfloat16", plain, in_16_bits, bound=AUTOCAST_BOUND)
compare_the_guides_model()
distributed.destroy_process_group()
