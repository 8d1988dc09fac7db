#include "core/motion.hpp"

#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr double kTolerancesPx[] = {12, 4, 1.5, 0.8};

using Step = std::array<double, 6>;  // a shift, then a turn

// Damping makes the matrix positive definite, so no pivot is sought.
Step solve(std::array<Step, 6> matrix, Step values) {
    for (int pivot = 0; pivot < 6; ++pivot) {
        for (int row = 0; row < 6; ++row) {
            const double share = row == pivot ? 0 : matrix[row][pivot] / matrix[pivot][pivot];
            for (int column = pivot; column < 6; ++column) matrix[row][column] -= share * matrix[pivot][column];
            values[row] -= share * values[pivot];
        }
    }
    for (int row = 0; row < 6; ++row) values[row] /= matrix[row][row];
    return values;
}

// By Rodrigues' formula.
Position turned(const Position& turn, const Position& v) {
    const auto across = [&](const Position& p) {
        return Position{turn[1] * p[2] - turn[2] * p[1], turn[2] * p[0] - turn[0] * p[2],
                        turn[0] * p[1] - turn[1] * p[0]};
    };
    const double angle = std::max(std::hypot(turn[0], turn[1], turn[2]), 1e-9);
    const double a = std::sin(angle) / angle, b = 2 * std::pow(std::sin(angle / 2) / angle, 2);
    const Position once = across(v), twice = across(once);
    return {v[0] + a * once[0] + b * twice[0], v[1] + a * once[1] + b * twice[1], v[2] + a * once[2] + b * twice[2]};
}

}  // namespace

void fit_motion(const Position* points, const Point* rays, int count, double focal_px, bool may_turn, Rigid& motion,
                double* errors_px) {
    for (const double tolerance_px : kTolerancesPx) {
        std::array<Step, 6> normal{};
        Step gradient{};
        for (int i = 0; i < 6; ++i) normal[i][i] = i != 3 && i != 4 ? 1e-4 : may_turn ? 1e-3 : 1e9;
        for (int n = 0; n < count; ++n) {
            const auto moved = [&](int axis) {
                const auto& row = motion[axis];
                return row[0] * points[n][0] + row[1] * points[n][1] + row[2] * points[n][2] + row[3];
            };
            const double near = 1 / std::max(moved(2), 0.01), x = moved(0) * near, y = moved(1) * near;
            const double dx = rays[n].x - x, dy = rays[n].y - y;
            errors_px[n] = focal_px * std::sqrt(dx * dx + dy * dy);
            const double weight = 1 / (1 + std::pow(errors_px[n] / tolerance_px, 2));
            const Step of_x{near, 0, -x * near, -x * y, 1 + x * x, -y}, of_y{0, near, -y * near, -1 - y * y, x * y, x};
            for (int i = 0; i < 6; ++i) {
                gradient[i] += weight * (of_x[i] * dx + of_y[i] * dy);
                for (int j = 0; j < 6; ++j) normal[i][j] += weight * (of_x[i] * of_x[j] + of_y[i] * of_y[j]);
            }
        }
        const Step step = solve(normal, gradient);
        for (int i = 0; i < 4; ++i) {
            const Position column = turned({step[3], step[4], step[5]}, {motion[0][i], motion[1][i], motion[2][i]});
            for (int axis = 0; axis < 3; ++axis) motion[axis][i] = column[axis] + (i == 3) * step[axis];
        }
    }
}

}  // namespace fastfruit
