"""Model folders, and the ONNX sessions that run them."""
