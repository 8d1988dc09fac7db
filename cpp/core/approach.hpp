// Looks for a straight way to a target that the depth image shows to be free.
#pragma once

#include "core/lens.hpp"
#include "core/outline.hpp"

namespace fastfruit {

// Lengths are in metres, in the camera's frame.
struct Target {
    float x, y, z;
    float radius;      // the gripper meets it this far before its middle
    float own_radius;  // a surface this near to its middle is its own, if it lies in its mask
};

struct Gripper {
    float radius, reach;  // the cylinder that it sweeps, before the target
};

enum class Passage : int32_t { free, unknown, blocked };

struct Approach {
    float direction[3];  // a unit vector, towards the target
    float clearance;     // how much wider the gripper could be on every side
    Passage passage;     // the best of all the directions tried
};

// T is uint16_t or float, in steps of `unit` metres.
template <class T>
Approach find_approach(Image<const T> depth, float unit, const Projection& lens, const Target& target, const Mask& own,
                       const Gripper& gripper);

}  // namespace fastfruit
