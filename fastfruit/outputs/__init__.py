"""Where results go. An output has `write(frame, result)` and `close()`."""
