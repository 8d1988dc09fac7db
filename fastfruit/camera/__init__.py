"""The lens model, calibration files, registration and poses."""
