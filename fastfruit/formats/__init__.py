"""Images, documents, palettes and labels: bytes in, values out."""
