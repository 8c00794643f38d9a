"""Saves one batch's loss and gradients, from one process or from several under torchrun."""

import sys
from pathlib import Path

import torch
from torch import distributed

import train
from corpus import read_corpus
from model import Transducer


def loss_and_gradients(folder, listing):
    batch = read_corpus(folder, listing)[0][:7]
    rank, processes = train.rank_and_count()
    torch.manual_seed(rank)  # DistributedDataParallel must hand out the first process's weights.
    model = Transducer("abc").eval()
    shared = torch.nn.parallel.DistributedDataParallel(model) if processes > 1 else model
    mine = batch[rank::processes]
    share = model.make_batch([x.features for x in mine], [x.text for x in mine])
    loss = train.backpropagate(shared, share, sum(len(x.text) for x in batch))
    return loss, {name: each.grad for name, each in model.named_parameters()}


if __name__ == "__main__":
    folder, listing, out = map(Path, sys.argv[1:])
    distributed.init_process_group("gloo")
    torch.save(loss_and_gradients(folder, listing), out / f"{distributed.get_rank()}.pt")
    distributed.destroy_process_group()
