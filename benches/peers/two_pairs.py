"""The full-size error of one way of rendering against another, each given with two seeds.

    VENV/bin/python two_pairs.py ours1.exr ours2.exr reference1.exr reference2.exr

The reference's own noise cancels in the products, so `error` is against its converged picture.
`bias` is free of our noise too, and is taken at a quarter of the size, as judge.py takes it.
"""

import json
import sys

from judge import layer, shrink

if __name__ == "__main__":
    a, b, first, second = (layer(path) for path in sys.argv[1:5])
    power = (first * second).mean()
    error = sum(((ours - first) * (ours - second)).mean() for ours in (a, b)) / 2 / power
    noise = ((first - second) ** 2).mean() / 2 / power
    a, b, first, second = (shrink(image, a[::4, ::4]) for image in (a, b, first, second))
    bias = ((a - first) * (b - second) + (a - second) * (b - first)).mean() / 2 / power
    squares = {"error": error, "bias": bias, "reference_noise": noise}
    print(json.dumps({name: max(float(square), 0) ** 0.5 for name, square in squares.items()}))
