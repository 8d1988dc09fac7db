"""The shipped models: one folder each, with its card."""
