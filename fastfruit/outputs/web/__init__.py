"""The live view for people, and the interface for a robot's controller. Both read one `Board` of jobs."""
