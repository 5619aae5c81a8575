"""PyTorch's side of the MLP race, run in its own environment. Prints the best epoch's seconds."""

import sys
import time

import torch


def epoch_seconds(rows, inputs, hidden, batch, dtype, threads, fused):
    torch.set_num_threads(threads)
    X = torch.randn(rows, inputs, dtype=dtype)
    y = (X[:, :1] + torch.randn(rows, 1, dtype=dtype) > 0).to(dtype)
    layers = torch.nn.Linear(inputs, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, 1)
    model = torch.nn.Sequential(*layers).to(dtype)
    adam = torch.optim.Adam(model.parameters(), 1e-3, weight_decay=1e-4 / batch, fused=fused)
    loss = torch.nn.BCEWithLogitsLoss()
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        for chosen in torch.randperm(rows).split(batch):
            adam.zero_grad()
            loss(model(X.index_select(0, chosen)), y.index_select(0, chosen)).backward()
            adam.step()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


if __name__ == "__main__":
    *sizes, dtype = sys.argv[1:]
    problem = *map(int, sizes), getattr(torch, dtype)
    choices = [(threads, fused) for threads in {1, torch.get_num_threads()} for fused in (0, 1)]
    print(min(epoch_seconds(*problem, threads, bool(fused)) for threads, fused in choices))
