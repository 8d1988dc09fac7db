"""Hand–eye calibration from a printed ChArUco board and a robot's poses."""
