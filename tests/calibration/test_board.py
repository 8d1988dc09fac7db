import cv2
import numpy as np
import pypdfium2
import pytest

from fastfruit.calibration.board import Board

DOTS_PER_MM = 8


@pytest.mark.parametrize(
    ("paper", "size_mm", "square_mm"), [("a4", (297, 210), 32), ("Letter", (279.4, 215.9), 32), ("a3", (420, 297), 48)]
)
def test_the_page_is_at_true_scale_for_another_reader(calibrate, tmp_path, paper, size_mm, square_mm):
    size = ["--square-mm", square_mm] * (square_mm != 32)
    assert calibrate("--print-board", "board.pdf", "--paper", paper, *size)[0] == 0
    with pypdfium2.PdfDocument(tmp_path / "board.pdf") as document:
        (page,) = document
        assert np.array(page.get_size()) * 25.4 / 72 == pytest.approx(size_mm, abs=0.01)
        color = page.render(DOTS_PER_MM * 25.4 / 72).to_numpy()[..., :3].copy()
    mm_per_dot = np.array(size_mm) / color.shape[1::-1]

    corners_m, pixels = Board(square_mm=square_mm).find(color)
    assert len(pixels) == 24
    assert np.ptp(pixels * mm_per_dot - 1000 * corners_m[:, :2], axis=0).max() < 0.15
    ruler = color[round(pixels[:, 1].max() + (square_mm + 8.7) * DOTS_PER_MM), :, 0] < 200
    marks = np.flatnonzero(np.diff(ruler.astype(int)) == 1)
    assert (len(marks), np.ptp(marks) * mm_per_dot[0]) == pytest.approx((201, 200), abs=0.2)
    rows, columns = np.nonzero(color[..., 0] < 128)
    assert (np.array([np.ptp(columns), np.ptp(rows)]) * mm_per_dot < np.array(size_mm) - 16).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["board.png"], "name it board.pdf"),
        (["mine.pdf"], "never overwritten"),
        (["board.pdf", "--square-mm", 40], "do not fit on a4"),
        (["board.pdf", "--square-mm", 0.032], "in millimetres"),
        (["board.pdf", "--paper", "b5"], "a4, letter, a3"),
        (["board.pdf", "--squares", "7"], "like 7x5"),
        (["board.pdf", "--squares", "3x3"], "too few corners"),
        (["board.pdf", "--squares", "20x20"], "too few markers"),
        (["board.pdf", "--dictionary", "9x9"], "no dictionary"),
    ],
)
def test_a_page_that_cannot_be_made_is_refused(calibrate, tmp_path, arguments, cause):
    (tmp_path / "mine.pdf").write_text("mine")
    status, _, errors = calibrate("--print-board", *arguments)
    assert (status, cause in errors) == (2, True), errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("legacy", [False, True])
def test_a_bought_board_is_found_in_either_layout(legacy):
    layout = cv2.aruco.CharucoBoard((11, 8), 0.02, 0.015, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100))
    layout.setLegacyPattern(legacy)
    gray = cv2.GaussianBlur(layout.generateImage((11 * 56 + 60, 8 * 56 + 60), marginSize=30), (0, 0), 1)
    color = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
    corners_m, pixels = Board(11, 8, 20, 0.75, "dict_5x5_100").find(color)
    assert len(pixels) == 70
    assert pixels == pytest.approx(corners_m[:, :2] / 0.02 * 56 + 29.5, abs=0.05)
    assert Board().find(color) is None
