import numpy as np


def gray_cone(bgr, hue_deg, half_angle_deg, floor):
    blue, green, red = np.moveaxis(bgr.astype(float), 2, 0)
    turned = (red + green * np.exp(2j * np.pi / 3) + blue * np.exp(-2j * np.pi / 3)) / np.exp(1j * np.radians(hue_deg))
    saturation = turned / (bgr.max(axis=2) + 40.0)
    inside = saturation.real - np.abs(saturation.imag) / np.tan(np.radians(half_angle_deg))
    allied = (np.abs(np.angle(turned, deg=True)) < 75) | (np.abs(saturation) < floor / 2)
    return (256 * inside / floor - 128).clip(0, 255), allied


def cone_colors(bgr, hue_deg, half_angle_deg, knee):
    blue, green, red = np.moveaxis(bgr.astype(float), 2, 0)
    turned = (red + green * np.exp(2j * np.pi / 3) + blue * np.exp(-2j * np.pi / 3)) / np.exp(1j * np.radians(hue_deg))
    gain = 190 / (np.abs(turned) + knee * (bgr.max(axis=2) + 40.0))
    inside = np.abs(np.angle(turned, deg=True)) < half_angle_deg
    return 128 + (bgr - bgr.mean(axis=2, keepdims=True)) * (gain * inside)[..., None]
