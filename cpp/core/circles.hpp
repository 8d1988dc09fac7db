// Fruit as circles, for the methods without a model: cast rays from a seed, and fit a circle to their ends.
#pragma once

#include <array>
#include <vector>

#include "core/circle_fit.hpp"
#include "core/image.hpp"

namespace fastfruit {

constexpr int kRays = 48;

// Unit vectors, evenly spaced.
const std::array<Point, kRays>& ray_directions();

struct Lens {
    float focal, cx, cy;
};

// Off the optical axis a sphere's picture is an ellipse, stretched away from the axis. This maps a circle to it.
class Stretch {
public:
    Stretch() = default;
    Stretch(Lens lens, Point at);

    Point operator()(Point offset) const { return moved(offset, gain_); }
    Point undone(Point offset) const { return moved(offset, -gain_ / factor); }

    float factor = 1;  // of the long axis over the short one, and of the short one over its size on the axis

private:
    Point moved(Point offset, float gain) const {
        const float along = gain * (offset.x * away_.x + offset.y * away_.y);
        return {offset.x + along * away_.x, offset.y + along * away_.y};
    }

    Point away_{0, 0};
    float gain_ = 0;
};

struct CircleFit {
    Circle circle;
    float rim;  // the share of the circle that the rays' ends follow
};

struct BumpFit {
    Circle circle;  // with the short axis of the ellipse as its radius
    float rim;
    float top;                              // the depth at the seed
    float least_curvature, most_curvature;  // times the radius: a little over 1 for a sphere
    float roughness;                        // the depth's scatter about a smooth bump, in radii
};

// The seed's radius is its distance from the mask's edge.
CircleFit fit_region(Image<const uint8_t> mask, Circle seed);

// Depth is the range along each ray, in metres, with 0 for holes; the seed must have depth. `clusters` labels regions
// of one colour.
BumpFit fit_bump(Image<const float> depth, Image<const int32_t> clusters, Point seed, Lens lens, float min_radius,
                 float max_radius);

// Of circles in order of merit, the indices of those whose centre is not well inside an earlier one, or around it.
std::vector<int32_t> distinct_circles(const Circle* circles, int count);

}  // namespace fastfruit
