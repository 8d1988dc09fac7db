"""The methods with networks."""
