import numpy as np


def register(depth, depth_camera, color_camera, color_from_depth, footprint):
    """Millimetres in and out."""
    rows, columns = np.nonzero(depth)
    rays = np.column_stack([depth_camera.rays(np.column_stack([columns, rows])), np.ones(len(rows))])
    points = (rays * depth[rows, columns, None]) @ color_from_depth[:3, :3].T + 1000 * color_from_depth[:3, 3]
    corners = np.floor(color_camera.project(points) + 1 - footprint / 2).astype(int)
    nearest = np.full((color_camera.height, color_camera.width), np.inf)
    for offset in np.ndindex(footprint, footprint):
        x, y = (corners + offset).T
        inside = (x >= 0) & (y >= 0) & (x < color_camera.width) & (y < color_camera.height)
        np.minimum.at(nearest, (y[inside], x[inside]), points[inside, 2])
    return np.where(np.isfinite(nearest), np.rint(nearest), 0).astype(np.uint16)
