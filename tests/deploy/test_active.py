from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rejbench import Predictions, Rejector
from rejbench.stats.climbing import Climb

LABEL = "label pool.csv --precision 0.9 --budget 200 --sheet sheet.csv --out rejector"


def pool_of(count=3000, seed=0):
    """Above a confidence s, the error rate is 0.4 (1 − s)² / 3, so 0.9 holds down to 0.134."""
    rng = np.random.default_rng(seed)
    confidence = rng.random(count).round(6)
    return confidence, rng.random(count) >= 0.4 * (1 - confidence) ** 2


def test_the_oracle_is_asked_in_batches_within_the_budget_and_once_for_a_row():
    (confidence, correct), asked = pool_of(), []

    def oracle(positions):
        asked.append(positions)
        return correct[positions]

    rejector = Rejector(precision=0.9)
    rejector.fit_active(Predictions(confidence=confidence), oracle, budget=200, batch_size=20)
    every = np.concatenate(asked)
    assert len(set(every)) == len(every) <= 200 and max(map(len, asked)) == 20
    assert 0.134 < rejector.threshold_ < 0.55 and "drawn like the pool" in rejector.promise_


def test_a_precision_just_out_of_reach_is_seldom_certified():
    rng, false = np.random.default_rng(0), 0
    for _ in range(400):
        climb, truth = Climb(rng.random(3000), 0.9, 0.05), 1.0 * (rng.random(3000) < 0.899)
        false += climb.progress(truth, 3000, 25).threshold < np.inf
    assert false <= 20


def test_clean_rows_by_hand():
    """The mean of (0.98/0.9)^n and (0.95/0.9)^n first reaches 20 at n = 41."""
    climb = Climb(np.ones(1000), 0.9, 0.05)
    assert len(climb.progress(np.full(1000, np.nan), 100, 100).wanted) == 41
    assert not len(climb.progress(np.full(1000, np.nan), 40, 100).wanted)


def test_a_group_is_asked_about_once():
    (confidence, correct), asked = pool_of(), []
    table = pd.DataFrame({"confidence": confidence, "group": np.arange(3000) // 3})
    Rejector(precision=0.9).fit_active(
        table, lambda at: asked.extend(at) or correct[at], budget=200
    )
    assert len({row // 3 for row in asked}) == len(asked) > 40


@pytest.mark.parametrize(
    ("settings", "oracle", "message"),
    [
        ({"precision": 0.9}, lambda at: [1], "1 outcomes for 25 rows"),
        ({"precision": 0.9}, lambda at: np.full(len(at), 0.5), "use bool"),
        ({"precision": 0.999}, None, "too small"),
        ({"cost": 0.1}, None, "one certified precision"),
        ({"precision": 0.9, "method": "logistic"}, None, "needs no training"),
    ],
)
def test_what_cannot_work_is_refused(settings, oracle, message):
    with pytest.raises(ValueError, match=message):
        Rejector(**settings).fit_active(Predictions(confidence=pool_of()[0]), oracle, budget=200)


def test_a_sheet_survives_what_people_do_and_ends_as_the_oracle_does(run):
    confidence, correct = pool_of()
    pd.DataFrame({"n": range(3000), "confidence": confidence, "note": "=1+1"}).to_csv(
        "pool.csv", index=False
    )
    run(LABEL)
    first = Path("sheet.csv").read_bytes()
    assert "25 more to label" in run(LABEL)[1] and Path("sheet.csv").read_bytes() == first
    assert b"'=1+1" in first

    for step in range(40):
        sheet = pd.read_csv("sheet.csv", sep=None, engine="python", encoding="utf-8-sig", dtype=str)
        sheet = sheet.rename(columns={"correct": "Correct"}).sample(frac=1, random_state=step)
        assert step == 0 or (sheet.remark == "mine").any()
        filled = sheet.index[sheet.Correct.isna()][: 10 if step == 1 else None]
        sheet.loc[filled, "Correct"] = np.where(correct[sheet.n[filled].astype(int)], "Yes", "no")
        sheet.assign(remark="mine").to_csv("sheet.csv", index=False, sep=";")
        if "Saved" in run(LABEL)[1]:
            break
    expected = Rejector(precision=0.9).fit_active("pool.csv", lambda at: correct[at], budget=200)
    assert Rejector.load("rejector").threshold_ == expected.threshold_ < 1
    assert len(sheet) <= 200 and sheet.n.is_unique


def test_a_title_and_notes_without_headings_stay_on_the_sheet(run):
    pd.DataFrame({"confidence": pool_of()[0]}).to_csv("pool.csv", index=False)
    run(LABEL)
    header, *lines = Path("sheet.csv").read_text("utf-8-sig").splitlines()
    filled = [f"{line.replace(',,', ',1,')},sure,checked" for line in lines]
    typed = ["Week 1: keep rejbench_row as it is", f"{header},,", *filled]
    Path("sheet.csv").write_text("\n".join(typed))
    assert "25 of at most" in run(LABEL)[1]
    grown = Path("sheet.csv").read_text("utf-8-sig").splitlines()
    assert grown[:27] == typed and len(grown) == 52
    Path("sheet.csv").write_text("\n".join([*grown, "Total,25"]))
    assert "did not add that row" in run(LABEL)[0]


@pytest.mark.parametrize("heading", ["Rejbench  Row", "rejbench\N{NO-BREAK SPACE}row"])
def test_a_retyped_heading_under_a_title_of_two_lines_repeats_no_row(run, heading):
    pd.DataFrame({"confidence": pool_of()[0]}).to_csv("pool.csv", index=False)
    run(LABEL)
    filled = Path("sheet.csv").read_text("utf-8-sig").replace(",,", ",1,")
    title = '"Week 1,\nfor review"\n'
    Path("sheet.csv").write_text(title + filled.replace("rejbench_row", heading), "utf-8")
    run(LABEL)
    assert Path("sheet.csv").read_text("utf-8-sig").startswith(title + filled)
    assert len(pd.read_csv("sheet.csv", skiprows=1)) == 50


def test_another_pools_sheet_and_any_other_file_are_left_alone(run):
    pd.DataFrame({"confidence": pool_of()[0]}).to_csv("pool.csv", index=False)
    run(LABEL)
    before = Path("sheet.csv").read_bytes(), Path("rows.csv").read_bytes()
    pd.DataFrame({"confidence": pool_of(seed=1)[0]}).to_csv("pool.csv", index=False)
    assert "not from this pool" in run(LABEL)[0]
    assert "no sheet of this command" in run(LABEL.replace("sheet.csv", "rows.csv"))[0]
    assert (Path("sheet.csv").read_bytes(), Path("rows.csv").read_bytes()) == before


@pytest.mark.parametrize("change", ["--seed 1", "--precision 0.8", "--confidence-level 0.9"])
def test_a_sheets_labels_give_one_try_at_a_certificate(run, change):
    pd.DataFrame({"confidence": pool_of()[0]}).to_csv("pool.csv", index=False)
    run(LABEL)
    pd.read_csv("sheet.csv").assign(correct=1).to_csv("sheet.csv", index=False)
    command = LABEL.replace("--precision 0.9", "") if "precision" in change else LABEL
    assert "has changed" in run(f"{command} {change}")[0]
    assert "no random sample" in run("fit sheet.csv --precision 0.8 --out other")[0]
