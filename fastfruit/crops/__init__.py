"""What is known of each crop."""

KEYPOINTS = ("peduncle", "top", "left", "bottom", "right", "center")
