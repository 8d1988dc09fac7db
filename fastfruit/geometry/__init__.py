"""The camera model, and the stage that places and sizes fruit."""
