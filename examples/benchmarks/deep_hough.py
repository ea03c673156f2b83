"""How fast is the deep Hough op, forward plus backward, beside what torch alone offers?

Ours runs through autograd, in each memory format. A peer gets every advantage: its index is built
beforehand, it skips autograd, its gradient is a gather over a second index, and its time is the
better of two layouts (all pictures' channels innermost, or a picture at a time), not counting
any conversion. Every result is checked against ours.
"""

import argparse
import warnings
from functools import partial

import torch
from _timing import best_times, print_table
from torch.nn.functional import embedding_bag

import houghkit
from houghkit._grid import SHIFT
from houghkit.deep import DeepHough, _plain, deep_backproject, deep_hough

SHAPES = [
    (1, 64, 100, 100),
    (16, 64, 100, 100),
    (16, 8, 100, 100),
    (1, 128, 50, 50),
    (1, 16, 160, 240),
]
OTHER_SHAPES = [
    (1, 1, 256, 256),
    (5, 3, 75, 133),
    (2, 20, 31, 17),
    (4, 32, 64, 64),
    (1, 8, 300, 400),
]
SMALL_SHAPES = [(1, channels, side, side) for side in (32, 50, 200) for channels in (1, 8, 16, 64)]
FORMATS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}


def peers(grid, device):
    """Return by name the functions from (pixels, lanes) maps and (bins, lanes) gradients."""
    rule = torch.tensor(grid._rule, device=device)
    cos, sin, offset = rule
    pixel = torch.arange(grid.shape[0] * grid.shape[1], device=device)[:, None]
    bins = (pixel % grid.shape[1] * cos + pixel // grid.shape[1] * sin + offset) >> SHIFT
    bins = (bins + grid.n_rho * torch.arange(grid.n_angles, device=device)).int()
    pixels = (bins.flatten().argsort(stable=True) // grid.n_angles).int()
    starts = torch.tensor([0, *grid.lengths.cumsum()], dtype=torch.int32, device=device)

    def bags(maps, gradient):
        votes = embedding_bag(pixels, maps, starts[:-1], mode="sum")
        return votes, embedding_bag(bins, gradient, mode="sum")

    def product(forward, backward, maps, gradient):
        return forward @ maps, backward @ gradient

    ones, size = torch.ones(len(pixels), device=device), (len(starts) - 1, len(bins))
    rows = torch.arange(0, len(pixels) + 1, grid.n_angles, dtype=torch.int32, device=device)
    matrix = torch.sparse_csr_tensor(starts, pixels, ones, size)
    transposed = torch.sparse_csr_tensor(rows, bins.flatten(), ones, size[::-1])
    found = {"embedding_bag": bags, "CSR": partial(product, matrix, transposed)}
    if device == "cuda":
        from _atomic_scatter import forward_and_backward

        found["atomic scatter"] = partial(forward_and_backward, rule=rule, grid=grid)
        if 4 * size[0] * size[1] < torch.cuda.mem_get_info()[0] / 3:
            dense = matrix.to_dense()
            found["dense"] = partial(product, dense, dense.T)
    return found


def lanes_innermost(tensor, pictures):
    """Return a (items, lanes) matrix for every so many pictures."""
    parts = (part.flatten(2).flatten(0, 1).T for part in tensor.split(pictures))
    return [part.clone(memory_format=torch.contiguous_format) for part in parts]


def compare(shape, device, names, budget):
    """Return one row of the table."""
    grid = houghkit.Grid(shape[2:], rho_step=2**0.5)
    maps = torch.rand(shape, device=device)
    gradient = torch.rand(*shape[:2], grid.n_angles, grid.n_rho, device=device)

    def ours(x, dy):
        votes = deep_hough(x, grid)
        return votes.detach(), torch.autograd.grad(votes, x, dy)[0]

    def theirs(peer, pairs):
        return [peer(*pair) for pair in pairs]

    def finished(call):
        call()
        if device == "cuda":
            torch.cuda.synchronize()

    calls = {}
    for name, layout in FORMATS.items():
        x, dy = (tensor.clone(memory_format=layout) for tensor in (maps, gradient))
        calls[name, 0] = partial(ours, x.requires_grad_(), dy)
    expected = [lanes_innermost(result[:1], 1)[0] for result in calls["contiguous", 0]()]
    for name, peer in peers(grid, device).items():
        first = peer(*(lanes_innermost(tensor[:1], 1)[0] for tensor in (maps, gradient)))
        torch.testing.assert_close(list(first), expected, rtol=1e-4, atol=1e-3)
        for pictures in {1, shape[0]}:
            matrices = (lanes_innermost(tensor, pictures) for tensor in (maps, gradient))
            calls[name, pictures] = partial(theirs, peer, list(zip(*matrices, strict=True)))

    times = {}
    timed = best_times({key: partial(finished, call) for key, call in calls.items()}, budget)
    for (name, _), seconds in timed.items():
        times[name] = min(times.get(name, seconds), seconds)
    slower = max(times[name] for name in FORMATS)
    return [
        " × ".join(map(str, shape)),
        *(f"{1e3 * times[name]:.2f}" for name in FORMATS),
        *(f"{1e3 * times[n]:.2f} ({times[n] / slower:.1f}×)" if n in times else "" for n in names),
    ]


def errors(shape, device):
    """Return a row of float32's worst errors on positive input, relative to the largest value."""
    grid = houghkit.Grid(shape[2:], rho_step=2**0.5)
    row = [" × ".join(map(str, shape))]
    for function, size in (deep_hough, grid.shape), (deep_backproject, grid.lengths.shape):
        x = 1 + torch.rand(*shape[:2], *size, device=device)
        for normalize in False, True:
            single, double = (function(t, grid, normalize=normalize) for t in (x, x.double()))
            row.append(f"{(single - double).abs().max() / double.max():.1e}")
    return row


def plain_form(shape, threads, budget):
    """Return a row of the forward pass's times on the CPU, and the size of its ONNX model."""
    import onnxruntime

    layer, x = DeepHough(rho_step=2**0.5).eval(), torch.rand(shape)
    model = torch.onnx.export(layer, (x,), verbose=False).model_proto.SerializeToString()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, settings)
    calls = {
        "kernels": partial(layer, x),
        "plain": partial(_plain.transform, x, layer.grid(shape[2:]), False, False, False),
        "onnx": partial(session.run, None, {"x": x.numpy()}),
    }
    times = (f"{1e3 * time:.1f} ms" for time in best_times(calls, budget).values())
    return [" × ".join(map(str, shape)), *times, f"{len(model) / 1e6:.1f} MB"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=houghkit.get_num_threads())
    parser.add_argument("--other-shapes", action="store_true", help="odd, thin and large ones")
    parser.add_argument("--small", action="store_true", help="small maps, and few channels")
    parser.add_argument("--plain", action="store_true", help="the plain form and ONNX Runtime")
    parser.add_argument("--errors", action="store_true", help="float32's errors, not times")
    parser.add_argument("--quick", action="store_true", help="one small shape, timed once")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device")
    torch.set_num_threads(options.threads)
    houghkit.set_num_threads(options.threads)
    warnings.filterwarnings("ignore", "Sparse")

    shapes = OTHER_SHAPES if options.other_shapes else SMALL_SHAPES if options.small else SHAPES
    shapes, budget = ([(2, 8, 24, 40)], 0) if options.quick else (shapes, 1.5)
    torch.manual_seed(0)
    if options.errors:
        header = ["B × C × H × W", "votes", "normalized", "gradient", "normalized"]
        print_table(header, (errors(shape, options.device) for shape in shapes))
        return
    if options.plain:
        header = ["B × C × H × W", "kernels", "plain torch", "ONNX Runtime", "ONNX file"]
        print_table(header, [plain_form(shapes[0], options.threads, budget)])
        return
    names = ["embedding_bag", "CSR"] + ["dense", "atomic scatter"] * (options.device == "cuda")
    print(f"Milliseconds on {options.device}; ratios are to the slower of our two formats.\n")
    rows = (compare(shape, options.device, names, budget) for shape in shapes)
    print_table(["B × C × H × W", *FORMATS, *names], rows)


if __name__ == "__main__":
    main()
