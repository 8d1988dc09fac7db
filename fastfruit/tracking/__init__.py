"""Gives each fruit an identity over time, and fuses what its views measure."""
