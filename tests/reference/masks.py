import numpy as np


def paint_mask(logits, window, width, height):
    """The picture-sized mask of a crop's bilinear logits."""
    x0, y0, step = window
    cells = np.arange(len(logits))
    x, y = (np.arange(width) - x0) / step, (np.arange(height) - y0) / step
    rows = np.array([np.interp(x, cells, row) for row in logits])
    values = np.array([np.interp(y, cells, column) for column in rows.T]).T
    in_crop = ((x >= -0.5) & (x < len(logits) - 0.5)) & ((y >= -0.5) & (y < len(logits) - 0.5))[:, None]
    return (values > 0) & in_crop
