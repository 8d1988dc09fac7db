// What a few depth images tell of one point in space.
#pragma once

#include <Eigen/Geometry>
#include <algorithm>

#include "core/image.hpp"
#include "core/lens.hpp"

namespace fastfruit {

using Vector = Eigen::Vector3f;

// From a stereo shadow towards the surface that casts it, in pixels.
struct Side {
    int32_t x, y;
};

// The side on which most of an image's holes lie beside a nearer surface. It follows how the camera is mounted.
Side shadow_side(Image<const uint16_t> depth);

// One depth image, and where it was taken.
struct DepthView {
    Image<const uint16_t> depth;
    Image<const uint8_t> leaves;  // nonzero where a leaf may be touched; of no width if none may
    float unit;                   // metres in a step of depth
    float baseline;               // metres between the two lenses; 0 if no hole counts as a shadow
    Side side;
    Eigen::Isometry3f from_now;  // from the present camera's frame
    Vector origin;               // in the present camera's frame
};

// What a view shows on its ray through a point.
struct Sighting {
    bool in_view;
    int x, y;
    float range;    // of the point, along the view's axis
    float surface;  // likewise, of what the ray meets; 0 for a hole
};

constexpr float kMostSmear = 0.13f;  // of the range
constexpr float kSharpening = 6;     // more takes free fruit away, and less lets twigs through

// Stereo mixes a twig's depth with its background's. This takes some of that back, where both sides lie further.
inline float unsmeared(Image<const uint16_t> depth, int x, int y) {
    const uint16_t* at = depth.row(y) + x;
    if (x < 2 || y < 2 || x >= depth.width - 2 || y >= depth.height - 2) return *at;
    const int behind = std::max(std::min(at[-2], at[2]), std::min(at[-2 * depth.stride], at[2 * depth.stride]));
    return behind <= *at ? *at : *at / (1 + std::min(kSharpening * (1 - float(*at) / behind), kMostSmear));
}

inline Sighting look(const DepthView& view, const Projection& lens, bool distorts, Vector in_view) {
    const float nearness = 1 / in_view.z();
    float x = in_view.x() * nearness, y = in_view.y() * nearness;
    if (distorts) {
        if (!(x * x + y * y < lens.max_radius2)) return {};
        distort(lens, x, y, [](float a, float b) { return a / b; });
    }
    const float u = x * lens.fx + lens.cx + 0.5f, v = y * lens.fy + lens.cy + 0.5f;
    if (!(in_view.z() > 0 && u >= 0 && v >= 0 && u < view.depth.width && v < view.depth.height)) return {};
    const uint16_t steps = view.depth.row(int(v))[int(u)];
    float surface = steps == UINT16_MAX ? 0 : view.unit * steps;
    if (surface > in_view.z() && surface < (1 + kMostSmear) * in_view.z()) surface = view.unit * unsmeared(view.depth, int(u), int(v));
    return {true, int(u), int(v), in_view.z(), surface};
}

// How far the ray through a hole is free, if that hole is a stereo shadow; else 0.
// A surface nearer than `nearest` casts none that matters.
float shadow_range(const DepthView& view, float focal_px, int x, int y, float nearest);

}  // namespace fastfruit
