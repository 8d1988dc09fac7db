// The sub-pixel edge search that finishes an outline. The network sees a fruit 26 cells wide; this sees every pixel.
#pragma once

#include "core/circles.hpp"

namespace fastfruit {

// An outline as a distance along each of its rays, which point outwards.
struct Rim {
    std::array<Point, kRays> origins, directions;
    std::array<float, kRays> radii;
    std::array<bool, kRays> seen;  // false where the fruit's edge is hidden

    Point at(int ray, float radius) const {
        return {origins[ray].x + radius * directions[ray].x, origins[ray].y + radius * directions[ray].y};
    }
};

// Moves each seen radius to the strongest edge near it.
void snap_to_edges(Image<const uint8_t> bgr, Rim& rim);

}  // namespace fastfruit
