<package format="3">
  <name>vision_msgs</name>
  <version>0.0.0</version>
  <description>The fields of vision_msgs that fastfruit's tests need. PyPI's ROS has no such package.</description>
  <maintainer email="none@example.invalid">fastfruit</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
