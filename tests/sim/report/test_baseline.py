import os

import pytest

from sim.errors import InputError
from sim.report.baseline import compare, parse_tolerance, read_baseline


def with_metrics(result, **metrics):
    return result.model_copy(update={"metrics": result.metrics | metrics})


def regressions(result):
    return {change.metric for change in result.changes if change.regressed}


def store(folder, result, started):
    folder.mkdir(parents=True)
    dated = result.model_copy(update={"timing": result.timing | {"started_unix_s": started}})
    (folder / "result.json").write_text(dated.model_dump_json())


def test_the_same_run_changes_nothing(tmp_path, run, result):
    store(tmp_path / "a", result, 1)
    judged = compare(run(), read_baseline(tmp_path), parse_tolerance(["%=0", "ms=0", "mm=0"]))
    assert judged.outcome == "passed"
    assert {change.change for change in judged.changes} == {0}


def test_more_latency_is_a_regression_and_less_is_not(run, result):
    slower = run({"sensors.mr.latency": "400 ms"})
    judged = compare(slower, {"sine": result})
    assert judged.outcome == "failed"
    assert {"gating_accuracy_pct", "gating_error_ms"} <= regressions(judged)
    assert {check.metric for check in judged.checks if not check.met} == regressions(judged)
    assert next(c.change for c in judged.changes if c.metric == "gating_error_ms") == pytest.approx(100, abs=0.1)
    assert judged.record is slower.record
    assert compare(result, {"sine": slower}).outcome == "passed"


@pytest.mark.parametrize(
    ("metric", "stored", "now", "tolerance", "regressed"),
    [
        ("gating_accuracy_pct", 90.0, 89.5, [], False),
        ("gating_accuracy_pct", 90.0, 89.4, [], True),
        ("gating_accuracy_pct", 90.0, 89.4, ["% = 1"], False),
        ("gating_accuracy_pct", 90.0, 89.4, ["gating_accuracy_pct=0.1 %", "%=1"], True),
        ("residual_p95_mm", 2.0, 2.2, ["mm=0.2mm"], False),
        ("missed_gates", 0, 1, [], True),
        ("forecast_r2", 0.9, 0.899, [], False),
        ("crossings", 50, 10, [], False),
        ("gating_error_ms", 50.0, None, [], True),
        ("gating_error_ms", None, 50.0, [], False),
    ],
)
def test_a_metric_is_judged_by_its_direction_and_tolerance(result, metric, stored, now, tolerance, regressed):
    baseline = {"sine": with_metrics(result, **{metric: stored})}
    judged = compare(with_metrics(result, **{metric: now}), baseline, parse_tolerance(tolerance))
    assert regressions(judged) == ({metric} if regressed else set())


def test_a_scenario_that_the_baseline_lacks_fails(result):
    judged = compare(result, {"other": result})
    assert judged.outcome == "failed"
    assert "no sound run named 'sine'" in judged.notes[-1]


def test_a_fault_stays_a_fault(result):
    assert compare(result.model_copy(update={"outcome": "fault"}), {}).outcome == "fault"


def test_another_seed_is_pointed_out(run, result):
    assert "seed 1" in compare(run({"seed": 2}), {"sine": result}).notes[-1]


def test_the_newest_sound_run_is_the_baseline(tmp_path, result):
    store(tmp_path / "z", with_metrics(result, holds=1), started=1)
    store(tmp_path / "deep" / "b", with_metrics(result, holds=2), started=2)
    store(tmp_path / "regressed", compare(with_metrics(result, holds=3), {"sine": result}), started=3)
    store(tmp_path / "fault", result.model_copy(update={"outcome": "fault"}), started=4)
    store(tmp_path / ".unfinished-1", result, started=5)
    os.utime(tmp_path / "deep" / "b" / "result.json", (0, 0))
    assert read_baseline(tmp_path)["sine"].metrics["holds"] == 2


def test_an_empty_or_damaged_baseline_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no run"):
        read_baseline(tmp_path / "absent")
    (tmp_path / "result.json").write_text('{"format": 1, "na')
    with pytest.raises(InputError, match=r"result\.json is damaged"):
        read_baseline(tmp_path)


@pytest.mark.parametrize("setting", ["0.5", "accuracy=1", "mm=-1", "mm=nan", "mm=1 cm", "ms=1 s", "crossings=1"])
def test_a_bad_tolerance_is_refused(setting):
    with pytest.raises(InputError, match="--tolerance"):
        parse_tolerance([setting])
