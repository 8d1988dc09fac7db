#include "core/motion.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr double kTolerancesPx[] = {12, 4, 1.5, 0.8};

using Step = Eigen::Vector<double, 6>;  // a shift, then a rotation

}  // namespace

void fit_motion(const double* points, const Point* rays, int count, double focal_px, bool may_turn, double* matrix,
                double* errors_px) {
    Eigen::Map<Eigen::Matrix<double, 3, 4, Eigen::RowMajor>> motion(matrix);
    const double turning = may_turn ? 1e-3 : 1e9;
    for (const double tolerance_px : kTolerancesPx) {
        Eigen::Matrix<double, 6, 6> normal = Step(1e-4, 1e-4, 1e-4, turning, turning, 1e-4).asDiagonal();
        Step gradient = Step::Zero();
        for (int n = 0; n < count; ++n) {
            const Eigen::Vector3d moved = motion * Eigen::Vector3d(points + 3 * n).homogeneous();
            const double near = 1 / std::max(moved.z(), 0.01), x = moved.x() * near, y = moved.y() * near;
            const double dx = rays[n].x - x, dy = rays[n].y - y;
            errors_px[n] = focal_px * std::sqrt(dx * dx + dy * dy);
            const double weight = 1 / (1 + std::pow(errors_px[n] / tolerance_px, 2));
            const Step of_x(near, 0, -x * near, -x * y, 1 + x * x, -y), of_y(0, near, -y * near, -1 - y * y, x * y, x);
            gradient += weight * (of_x * dx + of_y * dy);
            normal.noalias() += weight * of_x * of_x.transpose() + weight * of_y * of_y.transpose();
        }
        const Step step = normal.llt().solve(gradient);
        motion = Eigen::AngleAxisd(step.tail<3>().norm(), step.tail<3>().normalized()).toRotationMatrix() * motion;
        motion.col(3) += step.head<3>();
    }
}

}  // namespace fastfruit
