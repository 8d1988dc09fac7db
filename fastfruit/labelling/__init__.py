"""Model-labels photos, videos and recordings, for correcting and for training."""
