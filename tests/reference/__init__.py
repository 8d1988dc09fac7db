"""Plain NumPy versions of the kernels: slow, and easy to check by eye."""
