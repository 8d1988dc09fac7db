// The camera's motion, from points in one frame and the rays on which the next one sees them.
#pragma once

#include "core/image.hpp"

namespace fastfruit {

// `points` are rows of x, y and z. Improves the 4×4 `matrix`, which lies by rows,
// by Gauss–Newton steps that give up on strays, and writes each point's error before the last step.
// A camera that may not pan or tilt is for points without depth, where that looks like a shift.
void fit_motion(const double* points, const Point* rays, int count, double focal_px, bool may_turn, double* matrix,
                double* errors_px);

}  // namespace fastfruit
