import numpy as np


def visible_mask(visible, whole, window, outline, width, height):
    """The image's pixels that lie inside a convex outline, and that a crop's bilinear logits do not hide."""
    x0, y0, step = window
    cells = np.arange(len(whole))
    rows = [np.interp((np.arange(width) - x0) / step, cells, row) for row in visible + (1.5 - whole).clip(0)]
    unhidden = np.array([np.interp((np.arange(height) - y0) / step, cells, column) for column in np.transpose(rows)]).T
    y, x = np.mgrid[:height, :width][..., None]
    (ax, ay), (bx, by) = outline.T, np.roll(outline, -1, axis=0).T
    return (unhidden > 0) & ((bx - ax) * (y - ay) > (by - ay) * (x - ax)).all(axis=2)
