"""Makes a model folder from labelled pictures. Needs the `train` extra."""
