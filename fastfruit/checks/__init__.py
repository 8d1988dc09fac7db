"""Whether a camera's colour, depth and poses agree. A set-up mistake otherwise gives confident, wrong metres."""
