import numpy as np


def vorticity(depth_m, jump_m):
    z = np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, np.float32(np.nan))

    def shifted(field, dx, dy):
        return np.pad(field, 1, constant_values=np.nan)[1 + dy :, 1 + dx :][: len(z), : z.shape[1]]

    def change(field, dx, dy):
        return np.where(np.abs(shifted(z, dx, dy) - z) < np.float32(jump_m), shifted(field, dx, dy) - field, 0)

    smooth = z + ((change(z, -1, 0) + change(z, 1, 0)) + (change(z, 0, -1) + change(z, 0, 1))) * np.float32(0.2)
    gx, gy = change(smooth, 1, 0) - change(smooth, -1, 0), change(smooth, 0, 1) - change(smooth, 0, -1)
    length = np.sqrt(gx**2 + gy**2 + np.float32(1e-10))
    # The gradient turned by 90° is (−gy, gx), and its curl is ∂gx/∂x + ∂gy/∂y.
    u, v = gx / length, gy / length
    return (change(u, 1, 0) - change(u, -1, 0) + change(v, 0, 1) - change(v, 0, -1)) / 2
