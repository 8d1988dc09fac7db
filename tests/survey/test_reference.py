import numpy as np
import pytest

from fastfruit import InputError
from fastfruit.survey.figures import hidden_factor
from fastfruit.survey.reference import Reference, read_references

EXPECTED = {"North": Reference([71.5], {12: 68.0}, 1240)}


def read(tmp_path, text, rows=("North", "South")):
    (tmp_path / "r.csv").write_bytes(text.encode())
    return read_references(tmp_path / "r.csv", list(rows))


@pytest.mark.parametrize(
    "text",
    [
        "row,id,diameter_mm,count\nNorth,,71.5,\nNorth,12,68,\nNorth,,,1240\n",
        "\ufeffBlock 4;;;\r\n;;;\r\nROW;Fruit ID;Diameter (mm);Hand count\r\nnorth;;71,5;\r\n\r\nNORTH;12;68;1 240\r\n",
        'Size\n\nRow, Id, Size cm, Count, Notes\nNorth.mcap, , "7,15", 1240.0, bruised\nNorth, #12, 6.8, n/a,\n,,,,\n',
        "row,id,diameter_mm,count\nNorth,NaN,7.15E+01,NaN\nNorth,12.0,68.0,1240.0\n",
        "count\tdiameter\trow\tid\n1240\t71.5 mm\tNorth\n\t68\tNorth\t12",
    ],
)
def test_every_way_of_saving_gives_the_same(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_one_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "diameter_mm\n71,5\n68\n", ["a"]) == {"a": Reference([71.5, 68])}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("row,diameter_mm\nNorth,71,5", "line 2: more cells"),
        ("row;count\nNorth;1.240", "not a whole number"),
        ("row,diameter\nNorth,7.1", "diameter_cm"),
        ("row,count\nWest,3", "no row 'West'"),
        ("count\n3", "row is not named"),
        ("row,count\nNorth,3\nNorth,3", "two hand counts"),
        ("row,diameter,tally\nNorth,70,\nNorth,,120", "line 3: 120 stands under the unknown title 'tally'"),
        ("row,width\nNorth,70", "no column is titled"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(("rows", "spread"), [(1, 0), (6, 0.1)])
def test_the_hidden_factors_interval_holds_the_truth(rows, spread):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        seen = rng.binomial(300, 0.625 + spread * rng.uniform(-1, 1, rows))
        low, high = hidden_factor([(300, count) for count in seen])["interval"]
        covered.append(low <= 1.6 <= high)
    assert 0.85 < np.mean(covered) < 0.96


@pytest.mark.parametrize(
    "title", ["#", "No.", "Nr", "Number", "Fruit no", "Fruit #", "Apple Nr.", "Tag", "N°", "ID no"]
)
def test_ids_are_read_under_any_usual_title(tmp_path, title):
    assert read(tmp_path, f"{title};Diameter\n4;60\n9;70\n", ["a"]) == {"a": Reference([], {4: 60, 9: 70})}


def test_a_line_number_beside_an_id_is_left(tmp_path):
    found = read(tmp_path, "No.,Fruit no,Diameter,Notes\n1,4,60,\n2,9,70,ripe\n3,11,,lost\nMean,,65,\n", ["a"])
    assert found == {"a": Reference([], {4: 60, 9: 70})}
    assert found.account == (
        "Columns used: “Fruit no” as number, “Diameter” as diameter. Columns left: “No.”, “Notes”. "
        "Lines used: 2. Lines left: 2 (line 5: a summary; line 4: no size or count)."
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("by,diameter\nMax,60\nMax,70\nAnna,65", Reference([60, 70, 65])),
        ("diameter,note\n60,min\n65,\n66,\n70,max", Reference([60, 65, 66, 70])),
        ("id,diameter,note\n3,60,\n4,61,\n7,61,max\n9,66,average", Reference([], {3: 60, 4: 61, 7: 61, 9: 66})),
        ("row,id,diameter,count\nMax,,60,\nMax,total,,120", Reference([60], {}, 120)),
        ("row,count,note\nMax,120,sum", Reference([], {}, 120)),
        ("tree,diameter\n1,60\n1,70\nmax,70\n2,61\n2,63\nmax,63\nMin,60\nSum,254\nSD,4", Reference([60, 70, 61, 63])),
        ("row,count\nMax,120\nTotal,120", Reference([], {}, 120)),
        ("row,Number of apples\nMax,120", Reference([], {}, 120)),
    ],
)
def test_a_summarys_word_drops_only_a_summary(tmp_path, text, expected):
    assert read(tmp_path, text, ["Max"]) == {"Max": expected}


def test_only_a_files_ending_is_taken_off_a_rows_name(tmp_path):
    assert list(read(tmp_path, "row,count\n1.MP4,3\n2.0,4\n1.5,6", ["1", "2", "1.5"])) == ["1", "2", "1.5"]
    for name in ("1.7", "1.east"):
        with pytest.raises(InputError, match="there is no row"):
            read(tmp_path, f"row,count\n{name},3", ["1"])


def test_running_numbers_and_summary_lines_are_no_data(tmp_path):
    assert read(tmp_path, "No.;Diameter (mm)\n1;60\n2;70\nAverage;65\n", ["a"]) == {"a": Reference([60, 70])}
