// Looks for a straight way to a target that the depth images show to be free.
#pragma once

#include <vector>

#include "core/outline.hpp"
#include "core/space.hpp"

namespace fastfruit {

// Lengths are in metres, in the present camera's frame.
struct Target {
    float x, y, z;
    float radius;      // the gripper's palm meets it this far before its middle
    float own_radius;  // a surface this near to its middle is its own, if it lies in its mask
};

struct Ball {
    float x, y, z, radius;
};

// The palm is a disc. The fingers, or without them a solid ring, go on from it to the target's middle.
struct Gripper {
    float radius;
    float reach;  // the way that it travels, before the target
    int fingers;
    float finger_width;
};

struct Surroundings {
    std::vector<DepthView> views;  // the present one, then older ones
    Projection lens;
    std::vector<Ball> fruit;
    Eigen::Isometry3f to_workspace;
    Eigen::AlignedBox3f workspace;  // the approach must start in it
};

enum class Passage : int32_t { free, unknown, blocked, outside };

struct Approach {
    float direction[3];  // a unit vector, towards the target
    float finger[3];     // a unit vector across it, towards the first finger
    float clearance;     // how much wider the gripper could be on every side
    Passage passage;     // the best of all the directions tried
};

// `own_fruit` is the target's index among the fruit.
Approach find_approach(const Surroundings& around, const Target& target, int own_fruit, const Mask& own,
                       const Gripper& gripper);

}  // namespace fastfruit
