"""The errors that users can put right."""


class InputError(ValueError):
    """A file, an array or an option cannot be used. The message names the cause and the remedy."""
