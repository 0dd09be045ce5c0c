import numpy as np
import pytest
from scipy import stats

import sim
from sim import studies
from sim.studies.cohort import Subject
from sim.studies.summaries import difference_rows
from tests.studies import SCENARIO, write

ACCURACY = "gating_accuracy_pct"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("compare") / "gate.yaml", SCENARIO)
    return path, studies.compare(path, "none,adaptive-linear,none", 8, workers=1)


def test_each_case_equals_a_run_of_its_own(compared):
    path, study = compared
    case = study.cases[7]
    alone = sim.run(sim.load(path, predictor=case["predictor"], set=[f"seed={case['seed']}"]))
    assert (case["predictor"], case["seed"]) == ("adaptive-linear", 3)
    assert case[ACCURACY] == pytest.approx(alone.metrics[ACCURACY], abs=1e-6)


def test_the_tests_are_scipys_on_the_table_of_cases(compared):
    study = compared[1]
    plain, adaptive, _ = np.array([case[ACCURACY] for case in study.cases]).reshape(-1, 3).T
    row = study.tables["differences"][0]
    assert row["difference"] == pytest.approx((adaptive - plain).mean())
    assert row["t_p"] == pytest.approx(stats.ttest_rel(adaptive, plain).pvalue)
    assert row["wilcoxon_holm_p"] == pytest.approx(3 * stats.wilcoxon(adaptive, plain).pvalue)
    assert row["worst_patient"] == f"virtual-{(adaptive - plain).argmin() + 1}"
    assert study.headline == "adaptive-linear is better than none and none #2 in gating accuracy."
    assert all("better on 8 of 8" in line and ": +" in line for line in study.details[:2])


def test_a_predictor_does_not_differ_from_itself(compared):
    rows = [
        row for row in compared[1].tables["differences"] if (row["predictor"], row["against"]) == ("none #2", "none")
    ]
    assert {(row["verdict"], row["difference"], row["wilcoxon_p"], row["t_p"]) for row in rows} == {
        ("identical", 0, 1, 1)
    }


def subjects(patients):
    return [Subject(f"{patient}{index}", patient, {}) for index, patient in enumerate(patients)]


def test_many_traces_of_few_patients_are_too_few():
    grid = np.column_stack([np.zeros(12), np.arange(1.0, 13)])
    verdicts = [
        difference_rows(ACCURACY, grid, "AB", subjects(names))[0]["verdict"] for names in ("abcdefghijkl", "abc" * 4)
    ]
    assert verdicts == ["better", "too few"]


def test_less_error_wins_and_a_failed_case_takes_its_partner_out():
    grid = np.array([[5.0, 4.0], [100.0, np.nan], [5.0, 7.0], [3.0, 2.0]])
    row = difference_rows("forecast_rmse_mm", grid, "AB", subjects("aabc"))[0]
    assert (row["n"], row["difference"], row["wins"], row["losses"], row["worst_patient"]) == (3, 0, 2, 1, "b")


def test_many_small_wins_and_one_disaster_are_mixed():
    grid = np.column_stack([np.zeros(20), np.append(np.linspace(1, 2, 19), -90)])
    assert difference_rows(ACCURACY, grid, "AB", subjects("abcdefghijklmnopqrst"))[0]["verdict"] == "mixed"
