"""In a real browser."""

import shutil

import cv2
import numpy as np
import pytest
from surveys import apples, store_row, table

from fastfruit.survey.numbering import Shape, place_labels

CELLS = "tr => [...tr.querySelectorAll('[data-column]')].map(cell => [cell.dataset.column, cell.textContent])"
BARS = "svg => [...svg.querySelectorAll('rect')].map(bar => bar.height.baseVal.value)"


@pytest.mark.parametrize("width", [1200, 780, 390])
def test_the_report_is_one_offline_page_whose_names_stay_text(cli, row, tmp_path, page, width):
    name = "=1+1 <script>a() <b>é"
    shutil.copytree(row, tmp_path / name)
    cli("survey", name, "--out", "s")
    lines = [line for line in table(tmp_path / "s") if line["diameter_mm"]]
    sheet = ["id,diameter_mm,count,<i>note", f",,{2 * len(table(tmp_path / 's'))}"]
    (tmp_path / "r.csv").write_text("\n".join(sheet + [f"{x['id']},{float(x['diameter_mm']) - 2}," for x in lines]))
    flags = (
        "--reference",
        "r.csv",
        "--block",
        name,
        "--date",
        "2026-07-12",
        "--weight",
        "0.0005,3",
        "--row-spacing-m",
        3,
    )
    assert cli("survey", name, "--out", "s", *flags)[0] == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 700})
    page.goto((tmp_path / "s/report.html").as_uri())
    text = page.inner_text("body")
    assert (lines[0]["row"], page.inner_text("h2"), len(requests)) == (f"'{name}", name, 1)
    assert (page.inner_text("h1"), page.locator("a, i, script").count()) == (f"{name}: fruit survey", 0)
    wanted = "fallen fruit included", "bias is +2.0 mm", "Hidden-fruit factor 2.00", "12 July 2026", "“<i>note”"
    assert [words for words in wanted if words not in text] == []
    assert [word for word in ("doubtful", "pass") if word in text.lower()] == []
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= len(lines)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_three_rows_print_on_three_pages_with_the_tables_figures(cli, row, tmp_path, page):
    pdfium = pytest.importorskip("pypdfium2")
    names = [shutil.copytree(row, tmp_path / name).name for name in "abc"]
    command = "survey", *names, "--out", "s", "--different-rows", "--threads", 1
    cli(*command)
    sized = [f"{x['row']},{x['id']},{x['diameter_mm']}," for x in table(tmp_path / "s") if x["diameter_mm"]]
    (tmp_path / "r.csv").write_text("\n".join(["row,id,diameter,count", "a,,,20", "b,,,22", "a,,70,", *sized]))
    cli(*command, "--reference", "r.csv", "--weight", "0.0005,3", "--tree-spacing-m", 1, "--row-spacing-m", 3.5)
    page.goto((tmp_path / "s/report.html").as_uri())
    with pdfium.PdfDocument(page.pdf(prefer_css_page_size=True)) as printed:
        assert (len(printed) <= 3, printed.get_page_size(0)) == (True, pytest.approx((595, 842), abs=2))

    lines = table(tmp_path / "s", "rows.csv")
    for name, each in (("overview", 1), ("grades", 1), ("yield", 2), ("kilograms", 2)):
        shown = [own.evaluate(CELLS) for own in page.locator(f"#{name} tbody tr").all()]
        assert len(shown) == 4 * each
        for place, cells in enumerate(shown):
            line = lines[place // each]
            assert cells
            for key, text in cells:
                assert text in (line[key], f"{line[key]} ({line.get(f'{key}_low')} to {line.get(f'{key}_high')})")
    fruits = table(tmp_path / "s")
    assert int(lines[3]["counted"]) == len(fruits)
    assert float(lines[3]["mean_mm"]) == pytest.approx(
        np.mean([float(x["diameter_mm"] or "nan") for x in fruits if x["diameter_mm"]]), abs=0.056
    )


def test_rows_share_their_axes_and_a_bare_stretch_shows(cli, tmp_path, page):
    out = tmp_path / "s"
    names = store_row(out, "a", apples(200, 55, to_m=1.6), stretch_m=(0, 4.4)), store_row(out, "b", apples(40, 80))
    cli("survey", *names, store_row(out, "c", []), "--out", out)
    page.goto((out / "report.html").as_uri())
    first, second = page.locator("svg[aria-label^=Sizes]").all()
    assert first.locator("text").all_text_contents() == second.locator("text").all_text_contents()
    assert np.argmax(first.evaluate(BARS)) < np.argmax(second.evaluate(BARS))
    filled = np.array(page.locator("svg[aria-label^='Fruit along']").first.evaluate(BARS)) > 0
    assert (filled[:8].all(), filled[8:].any(), filled.mean()) == (True, False, pytest.approx(1.6 / 4.4, abs=0.03))
    assert "No fruit was found in 99 images." in page.inner_text("body")


def test_the_senders_paths_stay_out(cli, tmp_path, page):
    (folder := tmp_path / "Anna Berg's farm").mkdir()
    (folder / "torn.mcap").write_bytes(b"half")
    skipped = [f"{folder / 'a.mcap'}: it is cut off", r"C:\Users\Anna Berg\rows\b.jpg: the file is empty"]
    name = store_row(folder / "s", "a", apples(9), skipped=skipped)
    cli("survey", folder / name, folder / "torn.mcap", "--out", folder / "s", "--different-rows")
    page.goto((folder / "s/report.html").as_uri())
    assert [word for word in ("Anna", "Berg", tmp_path.name, "passes/") if word in page.content()] == []
    assert all(
        words in page.inner_text("body") for words in ("torn.mcap", "a.mcap: it is cut off", "All rows (unsure)")
    )


@pytest.mark.parametrize("radius_px", [7, 12, 30])
def test_no_number_lies_on_another_fruit(radius_px):
    owners, shapes = np.zeros((300, 300), np.uint8), {}
    for number, (across, down) in enumerate(np.ndindex(3, 2), 101):
        x, y = 80 + 2 * radius_px * across, radius_px + 2 * radius_px * down
        contour = cv2.ellipse2Poly((x, y), (radius_px - 1,) * 2, 0, 0, 360, 10)
        shapes[number] = Shape((0, 0, 0, 0), [contour], (x, y), radius_px - 1)
        cv2.fillPoly(owners, [contour], number)
    for number, (x0, y0, x1, y1) in place_labels(owners.shape, shapes, []).items():
        assert {*owners[y0:y1, x0:x1].ravel().tolist()} <= {0, number}
        owners[y0:y1, x0:x1] = number
