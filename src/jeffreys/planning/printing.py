"""A plan in words and tables."""

import numpy as np

from jeffreys.display import Block, Caution, Cell, Fixed, Measured, Table, format_number
from jeffreys.planning.needs import Needed
from jeffreys.planning.record import Record

MOST_ROWS = 30


def _chosen(plan: Record) -> Table:
    candidates, columns, counts = plan.candidates, plan.labels, plan.counts
    errors = {"σ": candidates.sigma, "σ low": candidates.low, "σ high": candidates.high}
    errors["σ of x"] = candidates.sigma_x
    if candidates.window is not None:
        ends = zip(("detection limit", "saturation"), candidates.window.T, strict=True)
        errors |= {name: end for name, end in ends if np.isfinite(end).any()}
    columns = columns | {name: column for name, column in errors.items() if column is not None}
    if (candidates.cost != 1).any():
        columns = {**columns, "cost each": candidates.cost}
    rows: list[list[Cell]] = [
        [
            int(row),
            *(column[row].item() for column in columns.values()),
            int(counts[row]),
            Measured(plan.gain[row], plan.gain_error[row]),
        ]
        for row in np.flatnonzero(counts)
    ]
    return Table(["candidate", *columns, "times", "gain alone (nats)"], rows)


def _errors(plan: Record) -> Table:
    rows: list[list[Cell]] = []
    for name, now in list(plan.errors_now.items())[:MOST_ROWS]:
        after = plan.errors_after[name]
        ratio = Fixed(after / now, 3) if now else None
        rows.append([name, format_number(now, 3), format_number(after, 3), ratio])
    hidden = len(plan.errors_now) - len(rows)
    notes = [f"… and {hidden} more; errors_after has them all."] if hidden else []
    return Table(["quantity", "error now", "expected error after", "ratio"], rows, notes=notes)


def _percent(chance: float, trials: int) -> str:
    floor = max(0.1, 100 / trials)
    if 100 * min(chance, 1 - chance) < floor:
        return f"< {floor:.1f}%" if chance < 0.5 else f"> {100 - floor:.1f}%"
    return f"{100 * chance:.{0 if 0.05 < chance < 0.95 else 1}f}%"


def _verdicts(plan: Record) -> Table:
    rows: list[list[Cell]] = []
    for name, verdict in plan.verdicts.items():
        lead = np.quantile(verdict.lead, [0.5, 0.158655, 0.841345], method="nearest")
        odds = (verdict.strong, verdict.wrong, verdict.misleading)
        rows.append(
            [
                name,
                format_number(plan.probabilities[name], 3),
                *(Fixed(float(value), 1) for value in lead),
                *(_percent(chance, len(verdict.lead)) for chance in odds),
            ]
        )
    headings = ["if right", "probability now", "ln B", "68% from", "68% to"]
    note = (
        "ln B is the median afterwards, over the closest rival. It is strong above 5, wrong below "
        "0, and misleading below −5."
    )
    return Table([*headings, "strong", "wrong", "misleading"], rows, notes=[note])


def _count(number: int, noun: str = "measurement") -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def _needs(needed: Needed, has_sigma: bool) -> str:
    if needed.points == 0:
        return f"The goal, {needed.goal}, is reached already."
    ways = [f"it takes {_count(needed.points)}, well placed."] if needed.points else []
    ways = ways or [f"even {_count(needed.most_points)} would not do."]
    if needed.sigma_factor:
        factor = format_number(needed.sigma_factor, 3)
        ways.append(
            f"The chosen set reaches it if its errors are at most {factor} times those given."
        )
    elif has_sigma:
        ways.append("The chosen set does not reach it, however precise.")
    return f"To reach {needed.goal}, " + " ".join(ways)


def describe(plan: Record) -> list[Block]:
    gain = Measured(plan.total_gain, plan.total_gain_error)
    price = f", at a cost of {format_number(plan.cost)}" * bool((plan.candidates.cost != 1).any())
    blocks: list[Block] = [
        f"Goal: {plan.goal}.\n"
        f"{_count(len(plan.chosen))} from {_count(len(plan.gain), 'candidate')}{price}: "
        f"expected gain {gain} nats.",
        _chosen(plan),
    ]
    if plan.verdicts:
        blocks.append(_verdicts(plan))
    if plan.errors_now:
        blocks.append(_errors(plan))
    if plan.needed:
        blocks.append(_needs(plan.needed, plan.candidates.adjustable))
    return [*blocks, *map(Caution, plan.warnings)]
