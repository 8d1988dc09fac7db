"""ROS messages, as they come from rclpy or from a bag. Nothing here needs a ROS installation until it is opened."""
