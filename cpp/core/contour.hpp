// The outline of a fruit of any shape. Rays from the middle would miss the ends of a bent cucumber.
#pragma once

#include "core/circles.hpp"

namespace fastfruit {

using Contour = std::array<Point, kRays>;

// The zero line around the highest logit, clockwise on the screen, with its points closest where it turns.
// All points are equal if no logit is positive.
Contour trace_contour(Image<const float> logits);

}  // namespace fastfruit
