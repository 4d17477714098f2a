"""The full-size error of one way of rendering against another, each given with two seeds.

    VENV/bin/python two_pairs.py ours1.exr ours2.exr reference1.exr reference2.exr

The reference's own noise cancels in the products, so `error` is against its converged picture.
"""

import json
import sys

from judge import layer

if __name__ == "__main__":
    a, b, first, second = (layer(path) for path in sys.argv[1:5])
    power = (first * second).mean()
    error = sum(((ours - first) * (ours - second)).mean() for ours in (a, b)) / 2 / power
    noise = ((first - second) ** 2).mean() / 2 / power
    print(json.dumps({"error": max(float(error), 0) ** 0.5, "reference_noise": float(noise) ** 0.5}))
