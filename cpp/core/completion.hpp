// Depth shows where an outline follows a leaf's edge instead of the fruit's: there, what lies outside is nearer.
#pragma once

#include "core/circles.hpp"
#include "core/sphere.hpp"

namespace fastfruit {

// Moves those parts of an outline of `kRays` points towards the circle that its free edges lie on.
// T is uint16_t or float.
template <class T>
void complete_outline(Image<const T> depth, Lens lens, const Mask& visible, const Cone& cone, float distance,
                      Point* outline);

}  // namespace fastfruit
