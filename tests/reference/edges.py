import numpy as np


def edge_field(gray, half_at):
    framed = np.pad(gray.astype(float), 1, "reflect")
    across, down = framed[:, 2:] - framed[:, :-2], framed[2:] - framed[:-2]
    gradient = across[:-2] + 2 * across[1:-1] + across[2:] + 1j * (down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:])
    contrast = np.mean(np.abs(gradient.real) + np.abs(gradient.imag))
    field = gradient**2 / (np.abs(gradient) ** 2 + (half_at or contrast + 1) ** 2)
    return np.array([field.real, field.imag]), contrast


def coarse_frame(bgr, depth, width, height):
    rows, columns = (
        (2 * np.arange(n) + 1) * side // (2 * n) for n, side in zip((height, width), depth.shape, strict=True)
    )
    gray = np.sqrt(255 * np.rint(bgr[rows][:, columns] @ [0.114, 0.587, 0.299]))
    z = depth[rows][:, columns].astype(float)
    z[~(z > 0)] = np.inf
    known = np.sort(z[::4, ::4][np.isfinite(z[::4, ::4])])
    return gray, np.clip(64 * known[len(known) // 2] / z, 20, 255)
