#include "core/completion.hpp"

#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr float kJustInside = 0.9f, kJustOutside = 1.15f;  // of the way from the middle to the outline
constexpr float kInFront = 0.5f;                           // radii before the fruit's centre
constexpr int kFewestFree = 10, kMostFree = 42;            // fewer fix no circle, and more need none
constexpr double kStray = 0.05;                            // of the radius: a point this far off counts half
constexpr float kTrust = 0.7f;                             // in the circle; the rest stays with the method's guess

using Points = std::array<Point, kRays>;
using Flags = std::array<bool, kRays>;

// Least squares on x² + y² = 2ax + 2by + c, repeated with less weight on strays. The radius is 0 if it fails.
Circle fit_through(const Points& points, const Flags& used) {
    Circle circle{0, 0, 0};
    for (int round = 0; round < 4; ++round) {
        double n = 0, x = 0, y = 0, q = 0, xx = 0, xy = 0, yy = 0, xq = 0, yq = 0;
        for (int i = 0; i < kRays; ++i) {
            const double u = points[i].x, v = points[i].y, length2 = u * u + v * v, du = u - circle.x,
                         dv = v - circle.y;
            const double off = round ? (std::sqrt(du * du + dv * dv) / circle.radius - 1) / kStray : 0;
            const double w = used[i] / ((1 + off * off) * (1 + off * off));
            n += w, x += w * u, y += w * v, q += w * length2;
            xx += w * u * u, xy += w * u * v, yy += w * v * v, xq += w * u * length2, yq += w * v * length2;
        }
        xx -= x * x / n, xy -= x * y / n, yy -= y * y / n, xq -= x * q / n, yq -= y * q / n;
        const double determinant = 2 * (xx * yy - xy * xy);
        const double a = (xq * yy - yq * xy) / determinant, b = (yq * xx - xq * xy) / determinant;
        const double radius2 = (q - 2 * a * x - 2 * b * y) / n + a * a + b * b;
        if (!(radius2 > 0 && radius2 < 1e12)) return {0, 0, 0};
        circle = {float(a), float(b), float(std::sqrt(radius2))};
    }
    return circle;
}

}  // namespace

template <class T>
void complete_outline(Image<const T> depth, Lens lens, const Mask& visible, const Cone& cone, float distance,
                      Point* outline) {
    if (!(distance > 0)) return;
    const Point middle = mean(outline, kRays);
    const float nearest = distance * (cone.axis[2] - kInFront * cone.tan_half_angle);
    const auto pixel = [&](int i, float share) {
        const Point p = toward(middle, outline[i], share);
        return std::pair{int(std::clamp(p.x + 1.5f, 0.f, 2e9f)) - 1, int(std::clamp(p.y + 1.5f, 0.f, 2e9f)) - 1};
    };
    Flags clear, free;
    for (int i = 0; i < kRays; ++i) {
        const auto [in_x, in_y] = pixel(i, kJustInside);
        const auto [x, y] = pixel(i, kJustOutside);
        clear[i] =
            visible.covers(in_x, in_y) && depth.holds(x, y) && !(depth.row(y)[x] > 0 && depth.row(y)[x] < nearest);
    }
    for (int i = 0; i < kRays; ++i) free[i] = clear[(i + kRays - 1) % kRays] && clear[i] && clear[(i + 1) % kRays];
    const auto free_count = std::count(free.begin(), free.end(), true);
    if (free_count < kFewestFree || free_count > kMostFree) return;

    const Stretch stretch(lens, middle);
    Points points;
    for (int i = 0; i < kRays; ++i) points[i] = stretch.undone({outline[i].x - middle.x, outline[i].y - middle.y});
    const Circle c = fit_through(points, free);
    const float room2 = c.radius * c.radius - c.x * c.x - c.y * c.y;
    if (!(room2 > 0)) return;
    for (int i = 0; i < kRays; ++i) {
        const float reach = std::hypot(points[i].x, points[i].y);
        if (free[i] || !(reach > 0)) continue;
        const float ahead = (points[i].x * c.x + points[i].y * c.y) / reach;
        const float gap = std::clamp(ahead + std::sqrt(ahead * ahead + room2) - reach, -0.2f * reach, 0.7f * c.radius);
        // The whole fruit is never smaller than what is seen of it.
        const auto [x, y] = pixel(i, kJustInside);
        if (gap > 0 || !visible.covers(x, y)) outline[i] = toward(middle, outline[i], 1 + kTrust * gap / reach);
    }
}

template void complete_outline(Image<const uint16_t>, Lens, const Mask&, const Cone&, float, Point*);
template void complete_outline(Image<const float>, Lens, const Mask&, const Cone&, float, Point*);

}  // namespace fastfruit
