import numpy as np


def glcm(gray, mask, distance, levels):
    level, diagonal = gray.astype(int) * levels // 256, round(distance / np.sqrt(2))
    i, j = np.mgrid[:levels, :levels]
    features = []
    for dx, dy in [(distance, 0), (diagonal, diagonal), (0, distance), (-diagonal, diagonal)]:
        y, x = np.nonzero(mask)
        inside = (x + dx >= 0) & (x + dx < gray.shape[1]) & (y + dy < len(gray))
        y, x = y[inside], x[inside]
        y, x = y[mask[y + dy, x + dx]], x[mask[y + dy, x + dx]]
        counts = np.zeros((levels, levels))
        np.add.at(counts, (level[y, x], level[y + dy, x + dx]), 1)
        if counts.any():
            p = (counts + counts.T) / (2 * counts.sum())
            mean = (p * i).sum()
            variance = (p * (i - mean) ** 2).sum()
            correlation = (p * (i - mean) * (j - mean)).sum() / variance if variance > 1e-12 else 1
            features.append([(p * (i - j) ** 2).sum(), -(p[p > 0] * np.log(p[p > 0])).sum(), correlation])
    return np.mean(features, axis=0) if features else (0, 0, 1)
