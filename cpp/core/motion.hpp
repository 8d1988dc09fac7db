// The camera's motion, from points in one frame and the rays on which the next one sees them.
#pragma once

#include <array>

#include "core/image.hpp"

namespace fastfruit {

using Position = std::array<double, 3>;
using Rigid = std::array<std::array<double, 4>, 3>;  // three rows of a 4×4 matrix

// Improves `motion` by Gauss–Newton steps that give up on strays, and writes each point's error before the last step.
// A camera that may not pan or tilt is for points without depth, where that looks like a shift.
void fit_motion(const Position* points, const Point* rays, int count, double focal_px, bool may_turn, Rigid& motion,
                double* errors_px);

}  // namespace fastfruit
