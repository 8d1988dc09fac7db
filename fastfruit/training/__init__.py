"""Makes a model folder from labelled images. Needs the `train` extra."""
