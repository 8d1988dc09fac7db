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

// Off the optical axis a sphere's image is an ellipse, stretched away from the axis. This maps a circle to it.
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
    float depth_rim, color_rim;  // of the best circle where depth alone stops the rays, and where colour does too
    float edge_rim;              // of the better of those, once it is moved onto the colour's strongest steps
    float top;                   // the depth at the seed
    float least_curvature, most_curvature;  // times the radius: a little over 1 for a sphere
    float roughness;                        // the depth's scatter about a smooth bump, in radii
    float sphere_radius, sphere_error;      // of the sphere through that depth, in metres; 0 without one
    float sphere_offset;                    // from the circle, in radii
    float vortex, vortex_offset;            // its strength, and its distance from the centre in radii
};

// The seed's radius is its distance from the mask's edge.
CircleFit fit_region(Image<const uint8_t> mask, Circle seed);

// Depth is the range along each ray, in metres, with 0 for holes; the vortex must have depth. `clusters` labels regions
// of one colour. The vortex has its strength in place of a radius. It adds up to four circles, where they differ: those
// of the depth's rim, of the cluster's rim, of the colour's edge and of a sphere through the depth.
void fit_bump(Image<const float> depth, Image<const uint8_t> bgr, Image<const int32_t> clusters, Circle vortex,
              Lens lens, float min_radius, float max_radius, std::vector<BumpFit>& fits);

// Of circles in order of merit, the indices of those whose centre is not well inside an earlier one, or around it.
std::vector<int32_t> distinct_circles(const Circle* circles, int count);

}  // namespace fastfruit
