"""Figures that follow from stored passes, whose fruit is known exactly."""

import json
import os
from datetime import date, timedelta

import numpy as np
import pytest
from surveys import apples, store_row, summary, table

from fastfruit.survey.growth import growth_of

SPACED = "--tree-spacing-m", 1.25, "--row-spacing-m", 4, "--weight", "0.0005,3"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "s"


def sheet(out, text):
    (out.parent / "r.csv").write_text(text)
    return "--reference", "r.csv"


def test_fruit_a_tree_and_tonnes_a_hectare_raw_and_corrected(cli, out):
    fruits = [("apple", size_mm, (index + 0.5) / 20) for index, size_mm in enumerate([60.0, 80.0] * 100)]
    names = store_row(out, "a", fruits), store_row(out, "b", fruits[:100], stretch_m=(0, 5)), store_row(out, "c", [])
    flags = *SPACED, "--grades", 70, "--different-rows", *sheet(out, "row,count\na,300")
    status, text, _ = cli("survey", *names, "--out", out, *flags)
    a, b, c, total = table(out, "rows.csv")
    keys = "per_m", "per_tree", "kg", "t_per_ha", "kg_under_70", "kg_from_70"
    assert [a[key] for key in keys] == ["20.0", "25.0", "36.4", "9.1", "10.8", "25.6"]
    assert [a[f"corrected_{key}"] for key in ("fruit", "fruit_low", "per_tree", "kg")] == ["300", "300", "37.5", "54.6"]
    assert (b["counted"], b["corrected_fruit"], c["counted"], status) == ("100", "150", "0", 0)
    assert (total["length_m"], total["per_m"], total["corrected_fruit"]) == ("25.0", "12.0", "450")  # the bare row too
    for key in (*keys, "corrected_fruit", "corrected_t_per_ha"):
        assert float(b[f"{key}_low"]) < float(b[key]) < float(b[f"{key}_high"])
    assert "c: No fruit was found." in text
    assert "9.1 t/ha" in text


def test_a_given_length_replaces_the_measured_one_and_a_missing_one_is_asked_for(cli, out):
    name = store_row(out, "a", apples(100), stretch_m=None, length_m=None)
    assert "give --length-m" in cli("survey", name, "--out", out, *SPACED)[1]
    cli("survey", name, "--out", out, *SPACED, "--length-m", 20)
    assert table(out, "rows.csv")[0]["per_m"] == "5.0"


def test_the_intervals_hold_the_truth_of_uneven_rows_with_hidden_fruit(cli, tmp_path):
    rng, per_m, corrected = np.random.default_rng(0), [], []
    for trial in range(60):
        out, names, hand = tmp_path / f"{trial}/s", [], []
        out.parent.mkdir()
        for name in "ab":
            hand.append(rng.poisson(rng.gamma(6, 30 / 6, 10)))
            seen = [
                ("apple", None, tree + 0.5)
                for tree, count in enumerate(rng.binomial(hand[-1], 0.6))
                for _ in range(count)
            ]
            names.append(out.parent / store_row(out, name, seen))
        (out.parent / "r.csv").write_text(f"row,count\na,{hand[0].sum()}")
        cli("survey", *names, "--out", out, "--reference", out.parent / "r.csv")
        own = table(out, "rows.csv")[1]
        per_m.append(float(own["per_m_low"]) <= 18 <= float(own["per_m_high"]))
        corrected.append(float(own["corrected_fruit_low"]) <= hand[1].sum() <= float(own["corrected_fruit_high"]))
    assert 0.8 <= np.mean(per_m) <= 0.98
    assert 0.8 <= np.mean(corrected) <= 0.98


@pytest.mark.parametrize("weight", ["0.45,3", "0.0045,3", "0.00000045,3", "3,0.00045", "0.00045,2", "0.5", "nan,3"])
def test_impossible_weights_are_refused(cli, out, weight):
    status, _, errors = cli("survey", store_row(out, "a", apples(20)), "--out", out, "--weight", weight)
    assert (status, "--weight" in errors, (out / "report.html").exists()) == (2, True, False)


@pytest.mark.parametrize(
    "flags", [("--tree-spacing-m", 120), ("--row-spacing-m", "nan"), ("--date", "01/02/2026"), ("--length-m", "3,5")]
)
def test_a_wrong_unit_or_an_ambiguous_date_is_refused(cli, out, flags):
    status, _, errors = cli("survey", store_row(out, "a", apples(20)), "--out", out, *flags)
    assert (status, flags[0] in errors) == (2, True)


def test_each_class_has_its_own_weight_sample_and_hand_count(cli, out):
    name = store_row(out, "a", [("tomato", 60.0, 1)] * 10 + [("cucumber", 40.0, 2)] * 5)
    _, text, _ = cli("survey", name, "--out", out, "--weight", "0.0005,3", *sheet(out, "diameter\n58\n60"))
    assert not any(line["weight_g"] for line in table(out))
    assert summary(out)["rows"][0]["reference"]["sample"] is None
    assert all(words in text for words in ("--weight cucumber=A,B", "Add a class column"))

    weights = "--weight", "tomato=0.0005,3", "--weight", "Cucumber=0.005,3"
    cli(
        "survey",
        name,
        "--out",
        out,
        *weights,
        *sheet(out, "class,diameter,count\nTomatoes,58,\ntomato,60,20\ncucumber,,6"),
    )
    assert {line["class"]: line["weight_g"] for line in table(out)} == {"tomato": "108", "cucumber": "320"}
    assert summary(out)["rows"][0]["reference"]["classes"]["tomato"]["sample"]["bias_mm"] == 1
    assert [line["corrected_fruit"] for line in table(out, "rows.csv")] == ["6", "20"]


def test_a_cut_off_recording_marks_the_total_and_gives_no_factor_to_others(cli, out):
    names = store_row(out, "a", apples(50), skipped=["a.mcap is cut off"]), store_row(out, "b", apples(100))
    status, text, _ = cli("survey", *names, "--out", out, "--different-rows", *sheet(out, "row,count\na,200"))
    _, b, total = table(out, "rows.csv")
    assert (status, total["unsure"], b["corrected_fruit"], "150 (unsure)" in text) == (1, "a is unsure", "", True)


def calipers(out, fruits, ids, title="id"):
    return sheet(
        out, "\n".join([f"{title},diameter", *(f"{key},{fruits[key - 1][1] - 1.4 + key % 3 - 1:.1f}" for key in ids)])
    )


def test_running_numbers_are_ids_only_where_the_sizes_agree(cli, out):
    name = store_row(out, "a", fruits := apples(60))
    _, text, _ = cli("survey", name, "--out", out, *calipers(out, fruits, range(1, 7), "No."))
    assert (summary(out)["rows"][0]["reference"]["paired"]["bias_mm"], "taken as ids" in text) == (
        pytest.approx(1.4, abs=0.05),
        True,
    )
    _, text, _ = cli("survey", name, "--out", out, *calipers(out, fruits[30:], range(1, 7), "No."))
    assert (summary(out)["rows"][0]["reference"]["sample"]["fruit"], "taken as line numbers" in text) == (6, True)
    assert "Lines used: 6. Lines left: 0." in text


@pytest.mark.parametrize(("ids", "saved_again"), [((3,), False), ((3, 8, 11, 20, 31), True)])
def test_ids_of_an_earlier_count_are_refused(cli, out, ids, saved_again):
    name, fruits = store_row(out, "a", apples(60)), apples(60)
    flags = calipers(out, fruits, ids)
    assert cli("survey", name, "--out", out, *flags)[0] == 0
    store_row(out, "a", fruits[1:], min_score=0.5)
    assert cli("survey", name, "--out", out, "--min-score", 0.5)[0] == 0
    os.utime(out.parent / "r.csv", None if saved_again else (0, 0))
    status, _, errors = cli("survey", name, "--out", out, "--min-score", 0.5, *flags)
    assert (status, "earlier count" in errors) == (2, True)
    assert cli("survey", name, "--out", out, "--min-score", 0.5, *calipers(out, fruits[1:], ids))[0] == 0


def test_ids_of_a_count_in_another_folder_are_noticed(cli, out):
    name, flags = store_row(out, "a", apples(60)[1:]), calipers(out, apples(60), range(2, 40, 3))
    assert "no better than chance" in cli("survey", name, "--out", out, *flags)[1]
    os.utime(out.parent / "r.csv", (0, 0))
    assert "saved before" in cli("survey", name, "--out", out, *flags)[2]


@pytest.fixture
def season(cli, tmp_path):
    for day, mean_mm in (("2026-06-01", 30), ("2026-07-21", 55), ("2026-08-10", 61), ("2026-08-30", 67)):
        name = store_row(tmp_path / day, "a", [("apple", mean_mm * factor, 1) for factor in (0.9, 1.0, 1.1) * 20])
        cli("survey", name, "--out", day, "--weight", "0.0005,3", "--block", "<b>Gala</b>")
    return "2026-08-10", "2026-06-01", "2026-08-30", "2026-07-21"


def test_growth_follows_the_season_and_projects_its_last_weeks(cli, season, tmp_path, page):
    status, text, _ = cli("growth", *season, "--harvest", "2026-09-19", "--out", "g")
    apple = json.loads((tmp_path / "g/growth.json").read_text())["classes"]["apple"]
    assert (status, apple["recent_mm_per_day"]["value"], apple["harvest"]["mean_mm"]["value"]) == (0, 0.3, 73)
    assert apple["mm_per_day"]["value"] == pytest.approx(np.polyfit([0, 50, 70, 90], [30, 55, 61, 67], 1)[0], abs=0.01)
    assert [own["value"] for own in apple["harvest"]["grades_percent"]] == [0, 0, 33, 33, 33]
    assert "projected for 2026-09-19, 73 mm" in text
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto((tmp_path / "g/growth.html").as_uri())
    shown = [cell.split()[0] for cell in page.locator("[data-column=mean_mm]").all_inner_texts()]
    assert (
        shown
        == [line["mean_mm"] for line in table(tmp_path / "g", "growth.csv")]
        == ["30.0", "55.0", "61.0", "67.0", "73.0"]
    )
    assert (page.inner_text("h1"), page.evaluate("document.documentElement.scrollWidth")) == (
        "<b>Gala</b>: fruit growth",
        390,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["2026-06-01"], "two days or more"),
        (["2026-06-01", "2026-06-01/"], "named twice"),
        (["2026-06-01", "."], "no finished survey"),
        (["2026-06-01", "undated"], "--dates"),
        (["2026-06-01", "2026-08-30", "--harvest", "2026-08-01"], "before the last survey"),
        (["2026-06-01", "2026-08-30", "--harvest", "2062-09-01"], "more than one season"),
        (["2026-06-01", "2026-08-30", "--dates", "2026-06-01"], "one for each"),
    ],
)
def test_growth_names_what_it_lacks(cli, season, tmp_path, arguments, cause):
    (tmp_path / "2026-07-21").rename(tmp_path / "undated")
    status, _, errors = cli("growth", *arguments)
    assert (status, cause in errors) == (2, True)


@pytest.mark.parametrize(("dates", "day_sd_mm"), [(2, 0.5), (4, 0.5), (8, 2)])
def test_the_growth_rates_interval_holds_the_truth(dates, day_sd_mm):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        means_mm = {
            date(2026, 7, 1) + timedelta(days): rng.normal(45 + 0.3 * days, day_sd_mm)
            for days in range(0, 10 * dates, 10)
        }
        rate = growth_of(
            {day: {0: rng.normal(mean, 5, 80).tolist()} for day, mean in means_mm.items()}, None, [70], None
        )["mm_per_day"]
        covered.append(rate["low"] <= 0.3 <= rate["high"])
    assert 0.84 < np.mean(covered) < 0.97
