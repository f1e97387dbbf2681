"""The evidence engine beside its peers: a table, and a plot of error against cost.

    python -m benchmarks.evidence [--set suite|tuning|unseen] [--seeds 20] [--expensive] [NAME ...]

Peers run on the suite alone, once a version, under the caps in `peers.py`. `--cached` runs none.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import jeffreys as jf
from benchmarks.evidence.further import FURTHER
from benchmarks.evidence.peers import PEERS, peer_result
from benchmarks.evidence.problems import SUITE
from benchmarks.evidence.tuning import TUNING
from benchmarks.evidence.unseen import UNSEEN

SETS = {"suite": SUITE, "tuning": TUNING | FURTHER, "unseen": UNSEEN}
RESULTS = Path(__file__).parents[1] / "results"


def solve(problem, seed, **options):
    """As a user would, with the best fit and the Laplace approximation included."""
    walls = enumerate(zip(problem.low, problem.high, strict=True))
    priors = {f"p{i}": jf.Uniform(*pair) for i, pair in walls}
    return jf.infer(
        problem.log_likelihood, priors, vectorized=True, seed=seed, progress=False, **options
    )


def measure(problem, seeds, **options):
    """One value a seed of: miss, error, calls, seconds, ess, reliable, modes."""
    rows = []
    for seed in seeds:
        start = time.process_time()
        fit = solve(problem, seed, **options)
        seconds = time.process_time() - start
        rows.append(
            (
                fit.log_z - problem.log_z,
                fit.log_z_error,
                fit.calls,
                seconds,
                fit.ess,
                fit.reliable,
                len(fit.modes),
            )
        )
    names = "miss", "error", "calls", "seconds", "ess", "reliable", "modes"
    return dict(zip(names, np.array(rows).T, strict=True))


def peer_cell(run):
    if run is None:
        return ""
    if run["miss"] is None:
        return f"over {run['cap']} s"
    cost = f"{run['calls'] / 1e3:.0f}k, {run['seconds']:.1f} s"
    return f"{run['miss']:+.2f} ± {run['error']:.2f}, {cost}"


def fastest(peers):
    """A peer that met its cap counts at the cap, so a ratio to this is a lower bound."""
    return min(run["seconds"] for run in peers.values() if run)


def table_row(name, ours, peers):
    miss, modes = ours["miss"], sorted({int(ours["modes"].min()), int(ours["modes"].max())})
    cells = [
        name,
        f"{np.sqrt(np.mean(miss**2)):.3f}",
        f"{ours['error'].mean():.3f}",
        f"{miss[np.abs(miss).argmax()]:+.3f}",
        f"{ours['ess'].min():.0f}",
        "–".join(map(str, modes)),
        f"{ours['calls'].mean() / 1e3:.0f}k",
        f"{ours['seconds'].mean():.2f}",
    ]
    if peers:
        cells += [*map(peer_cell, peers.values()), f"{fastest(peers) / ours['seconds'].mean():.0f}"]
    return "| " + " | ".join(cells) + " |"


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def totals(ours, peers):
    miss, error, reliable = (
        np.concatenate([o[key] for o in ours.values()]) for key in ("miss", "error", "reliable")
    )
    seconds = {name: o["seconds"].mean() for name, o in ours.items()}
    yield f"Within 3 stated errors: {np.mean(np.abs(miss) < 3 * error):.1%} of {len(miss)} runs."
    yield f"Unreliable: {np.sum(reliable == 0)}."
    yield f"Largest reliable miss: {np.abs(miss * reliable).max():.3f}."
    yield f"RMS of miss over stated error: {np.sqrt(np.mean((miss / error) ** 2)):.2f}."
    yield f"Geometric mean: {geometric_mean(seconds.values()):.2f} CPU seconds."
    yield f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB."
    if any(peers.values()):
        ratios = [fastest(peers[name]) / seconds[name] for name in ours]
        yield f"Times less CPU than the fastest peer: {geometric_mean(ratios):.0f}."
        yield f"The least on any problem: {min(ratios):.0f}."
    if nautilus := {name: runs["nautilus"] for name, runs in peers.items() if runs.get("nautilus")}:
        faster = geometric_mean(run["seconds"] / seconds[name] for name, run in nautilus.items())
        ended = {name: run["calls"] for name, run in nautilus.items() if run["miss"] is not None}
        calls = geometric_mean(ours[name]["calls"].mean() / n for name, n in ended.items())
        yield f"Beside nautilus on {len(nautilus)} problems: {faster:.0f} times less CPU."
        yield f"Share of its calls, on the {len(ended)} that it finished: {calls:.2f}."


def plot(ours, peers):
    figure = Figure((10, 4.2), layout="constrained")
    points = {
        "jeffreys (RMS over seeds)": [
            (o["seconds"].mean(), o["calls"].mean(), np.sqrt(np.mean(o["miss"] ** 2)))
            for o in ours.values()
        ]
    }
    for peer in PEERS:
        runs = [
            run for found in peers.values() if (run := found.get(peer)) and run["miss"] is not None
        ]
        points[f"{peer} (one seed)"] = [
            (r["seconds"], r["calls"], max(abs(r["miss"]), r["error"])) for r in runs
        ]
    for column, (axes, cost) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), ("CPU seconds", "Likelihood calls"), strict=True)
    ):
        for (label, rows), marker in zip(points.items(), "os^D", strict=True):
            if rows:
                axes.loglog(np.array(rows)[:, column], np.array(rows)[:, 2], marker, label=label)
        axes.set_xlabel(cost)
    figure.axes[0].set_ylabel("Error in ln Z (peers: miss, or stated error if larger)")
    figure.axes[0].legend(loc="upper left", fontsize="small")
    figure.suptitle(
        "One point a problem. Runs that met their time cap are left out.", size="medium"
    )
    return figure


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--set", choices=SETS, default="suite")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--expensive", action="store_true")
    parser.add_argument("--cached", action="store_true")
    given = parser.parse_args()
    problems, rivals = SETS[given.set], list(PEERS) if given.set == "suite" else []
    heads = ["Problem", "RMS miss", "Stated", "Worst", "Least ESS", "Modes", "Calls", "CPU s"]
    heads += [*rivals, "Times faster"] if rivals else []
    lines, ours, peers = ["| " + " | ".join(heads) + " |", "|---" * len(heads) + "|"], {}, {}
    print(*lines, sep="\n")
    solve(SUITE["gaussian-3"](), 0)  # so that imports are not timed
    for name in given.names or problems:
        peers[name] = {peer: peer_result(peer, name, run=not given.cached) for peer in rivals}
        peers[name] = peers[name] if any(peers[name].values()) else {}
        with threadpool_limits(1):
            ours[name] = measure(
                problems[name](), range(101, 101 + given.seeds), expensive=given.expensive
            )
        lines.append(table_row(name, ours[name], peers[name]))
        print(lines[-1], flush=True)
    summary = ["", *totals(ours, peers if all(peers.values()) else {})]
    print(*summary, sep="\n")
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"evidence-{given.set}{'-expensive' * given.expensive}"
    path.with_suffix(".md").write_text("\n".join(lines + summary) + "\n", encoding="utf-8")
    plot(ours, peers).savefig(path.with_suffix(".png"), dpi=110)
    print(f"Wrote {path}.md and .png")


if __name__ == "__main__":
    main()
