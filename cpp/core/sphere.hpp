// A round fruit's direction and angular size from its outline, and its distance from the depth on its skin.
#pragma once

#include "core/outline.hpp"

namespace fastfruit {

struct Silhouette {
    const Point* outline;  // the whole fruit, in pixels
    const Point* rays;     // the same points as (x/z, y/z)
    int points;
    Mask visible;
};

// The cone of rays that touch the fruit. Its section is the circle with the outline's area.
struct Cone {
    float axis[3];  // a unit vector
    float tan_half_angle;
    float aspect;  // the outline's length over its width, on the plane that faces it
};

struct Range {
    float distance;  // from the camera to the centre, in the depth's unit; 0 without any depth
    float spread;    // the standard deviation of the agreeing probes, in the same unit
    float probes;    // places tried, all well inside the visible mask
    float valid;     // those with depth
    float agreeing;  // those on one sphere
};

Cone fit_cone(const Silhouette& fruit);

// T is uint16_t or float.
template <class T>
Range measure_range(Image<const T> depth, const Silhouette& fruit, const Cone& cone);

}  // namespace fastfruit
