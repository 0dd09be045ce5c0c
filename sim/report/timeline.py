"""The run over time: rows of motion above lanes of beam states, on one zoomable time axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sim import intervals
from sim.arrays import Floats, Intervals
from sim.delivery.window import Window
from sim.motion.trace import AP, AXES, LR, SI
from sim.report.page import BLUE, GREEN, INK, ORANGE, PURPLE, RED, SKY, Figure, tint
from sim.report.stored import Stored
from sim.report.wording import fault_name, sensor_name
from sim.result import Result

Trace = dict[str, Any]
Points = tuple[Floats, Floats]

CLOSE_UP_S = 20.0
_MOST_POINTS = 250_000  # a trace: every 10 ms for 40 min, and every 20 ms for 80 min
_DENSE_S = 0.05  # frames closer than this are drawn as a line
_STILL_MM = 0.01
_HELD = "#b4bcc6"  # light enough to carry a label
_LONE_ROW_PX, _LEAST_FIRST_ROW_PX, _ROW_PX, _LANE_PX, _GAP_PX, _MARGINS_PX = 240, 130, 78, 19, 14, 75


@dataclass
class _Row:
    title: str
    unit: str
    true: Floats
    """One value for each of the run's `time_s`."""
    observed: dict[str, Points] = field(default_factory=dict)
    forecast: Points | None = None
    window: Floats | None = None


@dataclass(frozen=True)
class _Spans:
    name: str
    colour: str
    spans_s: Intervals
    labels: Sequence[str] = ()
    """If given, each span gets a mark that stays visible however short it is."""
    shades: bool = False
    """Whether it also shades the motion."""


def timeline(result: Result, stored: Stored, shown_s: tuple[float, float], caption: str) -> Figure:
    """The figure holds only the points within `shown_s`."""
    rows = _gating_rows(stored) if stored.setup.signal else _tracking_rows(stored)
    states = _states(result, stored)
    lanes = [spans.name for spans in states]
    lower_px = [_ROW_PX] * (len(rows) - 1)
    heights_px = [max(_LEAST_FIRST_ROW_PX, _LONE_ROW_PX - sum(lower_px) / 2), *lower_px, _LANE_PX * len(lanes)]
    total_px = sum(heights_px) + _GAP_PX * len(rows)
    tops = 1 - np.cumsum([0, *(height + _GAP_PX for height in heights_px[:-1])]) / total_px
    domains = [[max(top - height / total_px, 0), top] for top, height in zip(tops, heights_px, strict=True)]

    # The first axis carries the shading across all the rows, and the second the lanes.
    data = [trace for lane, spans in enumerate(states) for trace in _span_traces(spans, lane, shown_s)]
    fixed = {"fixedrange": True, "automargin": False}
    layout: dict[str, Any] = {
        "xaxis": {
            "title": {"text": "Time (s)"},
            "anchor": "y2",
            "range": shown_s,
            "minallowed": shown_s[0],
            "maxallowed": shown_s[1],
            "hoverformat": ".3f",
        },
        "yaxis": {**fixed, "domain": [domains[-2][0], 1], "range": [0, 1], "visible": False},
        "yaxis2": {
            **fixed,
            "domain": domains[-1],
            "range": [len(lanes) - 0.5, -0.5],
            "tickvals": range(len(lanes)),
            "ticktext": [f"{lane} " for lane in lanes],
            "showgrid": False,
        },
        "plot_bgcolor": tint(INK, 0),
        "margin": {"l": 92, "t": 28},
        "legend": {"traceorder": "normal", "tracegroupgap": 0, "itemsizing": "constant"},
    }
    for number, (row, domain) in enumerate(zip(rows, domains, strict=False), start=3):
        limits = _limits(row, stored.arrays["time_s"], shown_s)
        title = {"text": f"{row.title} ({row.unit})".replace(" ", "\n", number > 3)}
        layout[f"yaxis{number}"] = {**fixed, "domain": domain, "range": limits, "title": title, "hoverformat": ".2f"}
        data += [trace | {"yaxis": f"y{number}"} for trace in _row_traces(row, stored, shown_s, limits)]
    named = set()
    for trace in data:
        if "showlegend" not in trace:
            trace |= {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
            named.add(trace["name"])
    return Figure(data, layout, caption, round(total_px) + _MARGINS_PX)


def worst_stretch(stored: Stored) -> tuple[float, float]:
    """The close-up with the most wrong-state time in gating, or in tracking the most squared error with the beam on."""
    arrays = stored.arrays
    times_s = arrays["time_s"]
    if stored.setup.signal:
        harm = intervals.contains(arrays["wrong_s"], times_s).astype(float)
    else:
        harm = np.nan_to_num(_distance_mm(stored)) ** 2 * intervals.contains(arrays["beam_s"], times_s)
    count = int(np.searchsorted(times_s, CLOSE_UP_S))
    first = min(int(np.searchsorted(times_s, arrays["scored_s"][0, 0])), len(times_s) - count - 1)
    totals = np.cumsum(harm, dtype=float)
    sums = (totals[count:] - totals[:-count])[first:]
    # A lone event gives a run of equal sums, whose middle puts it in the middle of the picture.
    best = int(sums.argmax())
    ties = int(np.argmax(np.append(sums[best:], -1) < sums[best]))
    start_s = float(times_s[first + best + ties // 2])
    return start_s, start_s + CLOSE_UP_S


def _gating_rows(stored: Stored) -> list[_Row]:
    arrays, signal = stored.arrays, stored.setup.signal
    target = _axis_row(stored, SI)
    forecast_s, forecast_mm = arrays["forecast_for_s"], arrays["forecast_mm"]
    window = arrays.get("window")
    if not stored.setup.forecasts_surrogate:
        target.forecast = forecast_s, forecast_mm[:, SI]
    if window is None or signal == "si":
        target.window = window
        return [target]
    if signal == "3d":
        level = Window("3d", window[0], window[1], tuple(arrays["origin_mm"])).level
        seen = {name: (times_s, level(values_mm)) for name, (times_s, values_mm) in _images(stored).items()}
        return [
            _Row("3D from end-exhale", "mm", arrays["signal"], seen, (forecast_s, level(forecast_mm)), window),
            target,
        ]
    surrogate = _surrogate_row(stored)
    if stored.setup.forecasts_surrogate:
        surrogate.forecast = forecast_s, -forecast_mm[:, SI]
    if signal == "phase":
        return [surrogate, _Row("Phase", "%", arrays["signal"], window=window), target]
    surrogate.window = window
    return [surrogate, target]


def _tracking_rows(stored: Stored) -> list[_Row]:
    arrays = stored.arrays
    rows = []
    for axis in (SI, AP, LR):
        row = _axis_row(stored, axis)
        row.forecast = arrays["time_s"], arrays["aim_mm"][:, axis]
        if axis == SI or (np.abs(row.true) > _STILL_MM).any():
            rows.append(row)
    surrogate = [_surrogate_row(stored)] if "surrogate_mm" in arrays else []
    return [*rows, *surrogate, _Row("Distance", "mm", _distance_mm(stored), window=np.array([0.0, 2.0]))]


def _distance_mm(stored: Stored) -> Floats:
    distance_mm: Floats = np.linalg.norm(stored.arrays["target_mm"] - stored.arrays["aim_mm"], axis=1)
    return distance_mm


def _images(stored: Stored) -> dict[str, Points]:
    arrays = stored.arrays
    names = [name for name in ("mr", "kv") if f"{name}_measured_s" in arrays]
    return {name: (arrays[f"{name}_measured_s"], arrays[f"{name}_values_mm"]) for name in names}


def _axis_row(stored: Stored, axis: int) -> _Row:
    seen = {name: (times_s, values_mm[:, axis]) for name, (times_s, values_mm) in _images(stored).items()}
    return _Row(AXES[axis].upper(), "mm", stored.arrays["target_mm"][:, axis], seen)


def _surrogate_row(stored: Stored) -> _Row:
    arrays = stored.arrays
    seen = {"ir": (arrays["ir_measured_s"], arrays["ir_values_mm"].mean(axis=1))}
    return _Row("Surrogate", "mm", arrays["surrogate_mm"], seen)


def _states(result: Result, stored: Stored) -> list[_Spans]:
    arrays = stored.arrays
    off_target_s = arrays.get("off_target_s", intervals.rows([]))
    states = [_Spans("Beam", GREEN, arrays["beam_s"])]
    if "ideal_s" in arrays:
        states = [
            _Spans("Ideal beam", SKY, intervals.intersect(arrays["ideal_s"], arrays["scored_s"])),
            *states,
            _Spans("Wrongly on", RED, off_target_s, shades=True),
            _Spans("Wrongly off", ORANGE, intervals.subtract(arrays["wrong_s"], off_target_s)),
        ]
    elif stored.setup.signal is None:
        states.append(_Spans("Off target", RED, off_target_s, shades=True))
    held_s = intervals.rows([(hold.start_s, hold.end_s) for hold in result.holds])
    states.append(_Spans("Held", _HELD, held_s, [hold.reason for hold in result.holds], shades=True))
    if result.faults:
        faults_s = arrays["faults_s"][arrays["faults_s"][:, 0] < stored.setup.end_s]
        states.append(_Spans("Injected", PURPLE, faults_s, [*map(fault_name, result.faults)]))
    return states


def _span_traces(spans: _Spans, lane: int, shown_s: tuple[float, float]) -> list[Trace]:
    shown = np.flatnonzero((spans.spans_s[:, 1] > shown_s[0]) & (spans.spans_s[:, 0] < shown_s[1]))
    spans_s = spans.spans_s[shown]
    joined_s = intervals.union(spans_s)
    in_lane = {"name": spans.name, "yaxis": "y2", "showlegend": False}
    traces = [_blocks(joined_s, lane + 0.36, lane - 0.36, spans.colour) | in_lane]
    if spans.shades:
        traces.append(_blocks(joined_s, 0, 1, tint(spans.colour, 0.2)) | in_lane | {"yaxis": "y"})
    if spans.labels:
        starts_s = np.maximum(spans_s[:, 0], shown_s[0])
        labels = [spans.labels[index] for index in shown]
        traces.append(
            {
                **in_lane,
                "x": starts_s,
                "y": np.full(len(shown), float(lane)),
                "mode": "markers+text",
                "marker": {"symbol": "line-ns-open", "size": 10, "color": INK},
                "text": labels,
                "meta": {"labels": True},
                "textposition": "middle right",
                "textfont": {"size": 10},
                "hovertext": [f"{label}: {a:.2f} to {b:.2f} s" for label, (a, b) in zip(labels, spans_s, strict=True)],
                "hoverinfo": "text",
            }
        )
    return traces


def _blocks(spans_s: Intervals, base: float, top: float, colour: str) -> Trace:
    """One outline around all the spans, which draws far faster than a shape for each."""
    return {
        "x": np.repeat(spans_s.ravel(), 2),
        "y": np.tile(np.array([base, top, top, base], np.float32), len(spans_s)),
        "mode": "lines",
        "line": {"width": 0, "simplify": False},
        "fill": "toself",
        "fillcolor": colour,
        "hoverinfo": "skip",
    }


def _limits(row: _Row, times_s: Floats, shown_s: tuple[float, float]) -> list[float]:
    """The range of the true motion and the window, widened for other points by at most half on each side."""

    def extent(values: Floats) -> Floats:
        known = values[np.isfinite(values)]
        return np.array([known.min(), known.max()] if len(known) else [])

    core = extent(np.append(row.true[_within(times_s, shown_s)], [] if row.window is None else row.window))
    low, high = core if len(core) else (0.0, 0.0)
    reach = max(high - low, 1.0) / 2
    others = [*row.observed.values(), *([row.forecast] if row.forecast else [])]
    all_ends = np.concatenate([[low, high], *(extent(values[_within(at_s, shown_s)]) for at_s, values in others)])
    return [max(all_ends.min(), low - reach) - reach / 10, min(all_ends.max(), high + reach) + reach / 10]


def _row_traces(row: _Row, stored: Stored, shown_s: tuple[float, float], limits: list[float]) -> list[Trace]:
    times_s, tracking = stored.arrays["time_s"], stored.setup.signal is None
    traces = []
    if row.window is not None:
        low, high = np.clip(row.window, *limits)
        for bounds in [(low, high)] if low <= high else [(0, high), (low, 100)]:  # a phase window can wrap
            band = _blocks(intervals.rows(shown_s), *bounds, tint(GREEN, 0.12))
            traces.append(band | {"name": "Within 2 mm" if tracking else "Window", "legendrank": 4})
    for name, (at_s, values) in row.observed.items():
        dense = len(at_s) > 1 and at_s[1] - at_s[0] < _DENSE_S
        colour = {"mr": ORANGE, "kv": RED, "ir": PURPLE}[name]
        style = {"line": {"width": 2.5, "color": colour}} if dense else {"mode": "markers"}
        marker = {"size": 5 if shown_s[1] - shown_s[0] < 3 * CLOSE_UP_S else 3.5, "color": colour}
        trace = _series(f"Observed, {sensor_name(name)}", at_s, values, shown_s)
        traces.append(trace | style | {"marker": marker, "legendrank": 2})
    true = _series("True", times_s, row.true, shown_s, even=True)
    traces.append(true | {"line": {"width": 1.3, "color": INK}, "legendrank": 1})
    if row.forecast:
        at_s, values = row.forecast if tracking else _broken(*row.forecast)
        forecast = _series("Aim" if tracking else "Forecast", at_s, values, shown_s, even=tracking)
        traces.append(forecast | {"line": {"width": 1.2, "color": BLUE}, "legendrank": 3})
    return traces


def _broken(times_s: Floats, values: Floats) -> Points:
    """No line joins the forecasts on either side of a silence."""
    steps_s = np.diff(times_s)
    after = np.flatnonzero(steps_s > 2.5 * np.percentile(steps_s, 90)) + 1 if len(steps_s) else []
    return np.insert(times_s, after, times_s[after]), np.insert(values, after, np.nan)


def _within(times_s: Floats, shown_s: tuple[float, float]) -> slice:
    first, end = np.searchsorted(times_s, shown_s)
    return slice(max(first - 1, 0), end + 1)


def _series(name: str, times_s: Floats, values: Floats, shown_s: tuple[float, float], even: bool = False) -> Trace:
    part = _within(times_s, shown_s)
    stride = max(math.ceil(len(times_s[part]) / _MOST_POINTS), 1)
    x, y = times_s[part][::stride], values[part][::stride].astype(np.float32)
    trace: Trace = {"name": name, "y": y, "mode": "lines"}
    if even and len(x) > 1 and x[-1] > x[0]:
        return trace | {"meta": {"start": x[0], "step": (x[-1] - x[0]) / (len(x) - 1)}}
    return trace | {"x": x, "meta": {"thin": True}}
