"""Time and memory of the shipped AttNorm-DHN, beside the same network at the paper's size.

The paper-size network is untrained, which changes neither figure, and makes one bare forward
pass. The shipped one does all of `estimate`: checks, contrast, two passes and the read-out.
"""

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import torch
from _timing import best_times, print_table

import fiber
from fiber import networks
from fiber.networks._models import build

BATCH = 32


def shipped(device, size=200, count=1):
    network = fiber.load_network(device=device)
    pictures = [fiber.make_scene("both", 30, size=size)[0]] * count
    return network.model, lambda: network.estimate_many(pictures)


def paper_size(device, width=64):
    model = build(networks.Config(layout="paper", width=width)).to(device).eval()
    picture = torch.randn(1, 1, 200, 200).to(device, memory_format=torch.channels_last)
    return model, torch.inference_mode()(lambda: model(picture).logits.cpu())


def peak_megabytes(make, device, *settings):
    """Return the peak memory of a fresh process that measures once; on a GPU, that of the GPU."""
    make(device, *settings)[1]()
    if device != "cpu":
        return torch.cuda.max_memory_reserved(device) / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--quick", action="store_true", help="a narrow stand-in; no memory")
    args = parser.parse_args()
    cases = {  # name: (pictures in a call, how to make the call, its settings)
        "paper size, 200 × 200": (1, paper_size, 4 if args.quick else 64),
        "shipped, 200 × 200": (1, shipped),
    }
    if not args.quick:
        cases[f"shipped, {BATCH} of 200 × 200"] = (BATCH, shipped, 200, BATCH)
        cases["shipped, 640 × 640"] = (1, shipped, 640)
        cases["shipped, 2048 × 2448"] = (1, shipped, (2048, 2448))

    memory = dict.fromkeys(cases, "")
    context = multiprocessing.get_context("spawn")
    for name, (_, make, *settings) in () if args.quick else list(cases.items())[:2]:
        with ProcessPoolExecutor(1, context) as pool:
            memory[name] = round(pool.submit(peak_megabytes, make, args.device, *settings).result())
    made = {name: make(args.device, *settings) for name, (_, make, *settings) in cases.items()}
    seconds = best_times({name: call for name, (_, call) in made.items()}, 0 if args.quick else 5)
    each = {name: seconds[name] / cases[name][0] for name in cases}
    paper, ours, *_ = each.values()
    print_table(
        ["AttNorm-DHN", "parameters", "ms a picture", "peak MB"],
        (
            [
                name,
                sum(p.numel() for p in model.parameters()),
                f"{1e3 * each[name]:.1f}",
                memory[name],
            ]
            for name, (model, _) in made.items()
        ),
    )
    print(f"\nThe shipped network is {paper / ours:.0f} times as fast.")


if __name__ == "__main__":
    main()
