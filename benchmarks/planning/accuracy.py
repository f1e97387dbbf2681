"""Gains against quadrature, over seeds: `python -m benchmarks.planning.accuracy [SEEDS [TEXT]]`."""

import sys
import time

import numpy as np

from benchmarks.planning import cases, noises

CASES = cases.CASES | noises.CASES


def main(seeds=8, text=""):
    print(
        f"{'case':28}{'truth':>8}{'mean miss':>10}{'worst':>8}{'stated':>8}{'rms z':>7}{'CPU s':>7}"
    )
    for name, case in CASES.items():
        if text in name:
            truth, start = case.truth(), time.process_time()
            gain, error = np.transpose([case.estimate(seed) for seed in range(int(seeds))])
            miss, seconds = gain - truth, (time.process_time() - start) / len(gain)
            print(
                f"{name:28}{truth:8.3f}{miss.mean():10.4f}{np.abs(miss).max():8.3f}"
                f"{error.mean():8.4f}{np.sqrt(np.mean((miss / error) ** 2)):7.2f}{seconds:7.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
