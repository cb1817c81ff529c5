<?xml version="1.0"?>
<!-- The sizes and masses are those in Nolfi's Behavioral and Cognitive Robotics (2021). -->
<robot name="balance-bot">
  <link name="torso">
    <inertial>
      <origin xyz="0 0 0.3"/>
      <mass value="0.8"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.001" iyz="0" izz="0.001"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.3"/>
      <geometry><box size="0.2 0.05 0.4"/></geometry>
    </collision>
  </link>

  <link name="left wheel">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" ixy="0" ixz="0" iyy="0.0001" iyz="0" izz="0.0001"/>
    </inertial>
    <collision>
      <origin rpy="0 1.570796327 0"/>
      <geometry><cylinder radius="0.1" length="0.02"/></geometry>
    </collision>
  </link>
  <joint name="left axle" type="continuous">
    <parent link="torso"/>
    <child link="left wheel"/>
    <origin xyz="-0.12 0 0.1"/>
    <axis xyz="-1 0 0"/>
    <limit effort="0.5" velocity="24.6"/>
  </joint>

  <link name="right wheel">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" ixy="0" ixz="0" iyy="0.0001" iyz="0" izz="0.0001"/>
    </inertial>
    <collision>
      <origin rpy="0 1.570796327 0"/>
      <geometry><cylinder radius="0.1" length="0.02"/></geometry>
    </collision>
  </link>
  <joint name="right axle" type="continuous">
    <parent link="torso"/>
    <child link="right wheel"/>
    <origin xyz="0.12 0 0.1"/>
    <axis xyz="1 0 0"/>
    <limit effort="0.5" velocity="24.6"/>
  </joint>
</robot>
