"""Lets TensorRT load the graphs of version 1, which transpose their uint8 input before they cast it.

TensorRT takes uint8 only straight into a Cast. The two nodes commute, and are the same bytes in every such file. With
their operators exchanged, the file keeps its length, and so needs no parsing.
"""

from pathlib import Path

_FIRST = b"\n\x06images\x12\x13/Transpose_output_0"  # a node's input and output
_SECOND = b"\n\x13/Transpose_output_0\x12\x0e/Cast_output_0"
_TRANSPOSE = b'\x1a\n/Transpose"\tTranspose*\x11\n\x04perm@\x00@\x03@\x01@\x02\xa0\x01\x07'  # name, type, attribute
_CAST = b'\x1a\x05/Cast"\x04Cast*\t\n\x02to\x18\x01\xa0\x01\x02'


def with_cast_first(path: Path) -> Path | bytes:
    """Any other graph stays a path, beside which its weights may lie."""
    graph, old = path.read_bytes(), _nodes(_FIRST + _TRANSPOSE, _SECOND + _CAST)
    return graph.replace(old, _nodes(_FIRST + _CAST, _SECOND + _TRANSPOSE), 1) if old in graph else path


def _nodes(*nodes: bytes) -> bytes:
    return b"".join(b"\n" + bytes([len(node)]) + node for node in nodes)
