"""A run's result as it is shown in the terminal."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sim.delivery.interlocks import TRAINING
from sim.result import Check, FaultReport, Result
from sim.scenario.outline import outline
from sim.scoring.catalogue import METRICS, figure

_STYLES = {"passed": "bold green", "failed": "bold red", "fault": "bold magenta"}
_MOST_FAULTS = 10


def summary(result: Result) -> RenderableType:
    title = Text.assemble((f"{result.outcome.upper()}  ", _STYLES[result.outcome]), (result.name, "bold"))
    lines: list[RenderableType] = [Text(outline(result.record.scenario), "dim"), "", _figures(result), ""]
    if held := _holds(result):
        lines.append(held)
    lines += [_fault(fault) for fault in result.faults[:_MOST_FAULTS]]
    lines += [
        Text(note, "bold red") if note == result.fault else Text(f"Note: {note}", "yellow") for note in result.notes
    ]
    return Group(title, Padding(Group(*lines), (0, 0, 0, 2), expand=False))


def _figures(result: Result) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 1, 0, 0))
    for justify in ("left", "right", "left", "left"):
        table.add_column(justify=justify)
    for key, metric in METRICS.items():
        checks = [check for check in result.checks if check.metric == key]
        value = result.metrics[key]
        if checks or (metric.headline and value is not None):
            verdicts = Text("; ").join(map(_verdict, checks))
            table.add_row(metric.label, Text(figure(key, value), "bold"), f"{metric.unit:3}", verdicts)
    return table


def _verdict(check: Check) -> Text:
    return Text(f"{'met' if check.met else 'MISSED'} {check.condition}", "green" if check.met else "bold red")


def _holds(result: Result) -> str:
    holds = [hold for hold in result.holds if hold.start_s > 0 or hold.reason != TRAINING]
    counts, lengths_s = Counter(hold.reason for hold in holds), Counter[str]()
    for hold in holds:
        lengths_s.update({hold.reason: hold.end_s - hold.start_s})
    parts = [f"{reason} {count}× ({lengths_s[reason]:.1f} s)" for reason, count in counts.most_common()]
    return f"Holds: {', '.join(parts)}" if parts else ""


def _fault(fault: FaultReport) -> str:
    held = "no hold" if fault.held_after_s is None else f"beam held after {fault.held_after_s:.2f} s"
    name = " of ".join(filter(None, [fault.kind, fault.sensor]))
    return f"Injected {name} at {fault.at_s:g} s: {held}, {fault.off_target_s:.2f} s of beam off target"
