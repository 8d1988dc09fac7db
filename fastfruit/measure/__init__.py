"""From outlines and depth to metres: shapes, uncertainty, and the reasons for no measurement."""
