cmake_minimum_required(VERSION 3.22)
project(fastfruit_ros NONE)

find_package(ament_cmake REQUIRED)

# The launch file finds the other two beside itself.
install(FILES fastfruit.launch.py fastfruit.rviz settings.toml DESTINATION share/${PROJECT_NAME})

ament_package()
