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

// Repeated with less weight on strays. The radius is 0 if it fails.
Circle fit_through(const Points& points, const Flags& used) {
    Circle circle{0, 0, 0};
    for (int round = 0; round < 4 && (round == 0 || circle.radius > 0); ++round) {
        CircleSums sums;
        for (int i = 0; i < kRays; ++i) {
            const double dx = points[i].x - circle.x, dy = points[i].y - circle.y;
            const double off = round ? (std::sqrt(dx * dx + dy * dy) / circle.radius - 1) / kStray : 0;
            sums.add(points[i].x, points[i].y, used[i] / ((1 + off * off) * (1 + off * off)));
        }
        circle = sums.circle();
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
            visible.covers(in_x, in_y) && depth.holds(x, y) && !(is_depth(depth.row(y)[x]) && depth.row(y)[x] < nearest);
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
