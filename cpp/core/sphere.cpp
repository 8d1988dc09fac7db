#include "core/sphere.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>

namespace fastfruit {
namespace {

// Probes lie on rings, given as shares of the way from the middle to the outline. Stereo smears the rim,
// so the outer rings count only when the inner ones are hidden.
constexpr int kRings = 6, kSpokes = 16;
constexpr float kRingShare[kRings] = {0.12f, 0.27f, 0.41f, 0.54f, 0.67f, 0.8f};
constexpr float kRingWeight[kRings] = {1, 1, 0.8f, 0.4f, 0.1f, 0.03f};
constexpr float kClearance = 0.1f;  // between a probe and the mask's edge, in radii
constexpr float kAgreement = 0.5f;  // probes this close together, in radii, see the same surface
constexpr float kSmear = 2.5f;      // times as far off, a probe is no use, but is still no other surface

struct Probe {
    float distance, weight;
};

using Vector = Eigen::Vector3d;

// A polygon's area, its centroid, and the means of x², xy and y² over it.
struct Moments {
    double area, x, y, xx, xy, yy;

    // Of the ellipse with these moments.
    double aspect() const {
        const double across = xx - x * x, down = yy - y * y, gap = std::hypot(across - down, 2 * (xy - x * y));
        return std::sqrt((across + down + gap) / std::max(across + down - gap, 1e-18));
    }
};

template <class CornerAt>
Moments polygon_moments(int corners, CornerAt corner_at) {
    Moments m{};
    auto previous = corner_at(corners - 1);
    for (int i = 0; i < corners; ++i) {
        const auto [x0, y0] = previous;
        const auto [x1, y1] = previous = corner_at(i);
        const double cross = x0 * y1 - x1 * y0, x = x0 + x1, y = y0 + y1;
        m.area += cross, m.x += cross * x, m.y += cross * y;
        m.xx += cross * (x * x - x0 * x1), m.yy += cross * (y * y - y0 * y1);
        m.xy += cross * (x * y + x0 * y0 + x1 * y1);
    }
    const double scale = 1 / (3 * m.area);
    return {std::abs(m.area) / 2, m.x * scale, m.y * scale, m.xx * scale / 2, m.xy * scale / 4, m.yy * scale / 2};
}

// A ray θ off the axis meets a sphere d away at the range d·(cos θ − √(sin²α − sin²θ)).
float distance_to_center(float z, Point ray, const float* axis, float sin_half_angle) {
    const float length2 = ray.x * ray.x + ray.y * ray.y + 1, length = std::sqrt(length2);
    const float cx = ray.y * axis[2] - axis[1], cy = axis[0] - ray.x * axis[2], cz = ray.x * axis[1] - ray.y * axis[0];
    const float sin2 = (cx * cx + cy * cy + cz * cz) / length2;
    const float cosine = (ray.x * axis[0] + ray.y * axis[1] + axis[2]) / length;
    return z * length / (cosine - std::sqrt(std::max(sin_half_angle * sin_half_angle - sin2, 0.f)));
}

// The mean of the largest group that agrees. Leaves in front and background seen past the rim fall outside it.
void agree(Probe* probes, int count, float tolerance, Range& range) {
    std::sort(probes, probes + count, [](const Probe& a, const Probe& b) { return a.distance < b.distance; });
    int best = 0, best_count = 0;
    for (int low = 0, high = 0; low < count; ++low) {
        while (high < count && probes[high].distance <= probes[low].distance * (1 + tolerance)) ++high;
        if (high - low > best_count) best = low, best_count = high - low;
    }
    const float middle = probes[best + best_count / 2].distance;
    double weight = 0, sum = 0, squares = 0;
    for (int i = 0; i < count; ++i) {
        const float offset = probes[i].distance - middle, w = probes[i].weight;
        if (std::abs(offset) > kSmear * middle * tolerance) continue;
        ++range.agreeing;
        if (std::abs(offset) > middle * tolerance) continue;
        weight += w, sum += w * offset, squares += w * offset * offset;
    }
    range.distance = float(middle + sum / weight);
    range.spread = float(std::sqrt(std::max(squares / weight - sum * sum / (weight * weight), 0.0)));
}

}  // namespace

// Off the optical axis a sphere's image is stretched, so the outline is measured on the plane that faces it.
Cone fit_cone(const Silhouette& fruit) {
    const Point middle = mean(fruit.rays, fruit.points);
    Vector axis = Vector(middle.x, middle.y, 1).normalized();
    Moments m{};
    for (int pass = 0; pass < 2; ++pass) {
        const Vector right = Vector::UnitY().cross(axis).normalized(), down = axis.cross(right);
        m = polygon_moments(fruit.points, [&](int i) {
            const Vector ray(fruit.rays[i].x, fruit.rays[i].y, 1);
            const double scale = 1 / ray.dot(axis);
            return std::array<double, 2>{ray.dot(right) * scale, ray.dot(down) * scale};
        });
        if (!(m.area > 0)) return {{0, 0, 1}, 0, 1};
        axis = (axis + m.x * right + m.y * down).normalized();
    }
    return {{float(axis[0]), float(axis[1]), float(axis[2])}, float(std::sqrt(m.area / kPi)), float(m.aspect())};
}

template <class T>
Range measure_range(Image<const T> depth, const Silhouette& fruit, const Cone& cone) {
    const float tan2 = cone.tan_half_angle * cone.tan_half_angle, sin_half_angle = std::sqrt(tan2 / (1 + tan2));
    if (!(sin_half_angle > 0)) return {};
    const Point middle = mean(fruit.outline, fruit.points), middle_ray = mean(fruit.rays, fruit.points);
    const Mask& mask = fruit.visible;
    const int clearance = 1 + int(kClearance * std::max(mask.box.width(), mask.box.height()) / 2);
    std::array<Probe, kRings * kSpokes> probes;
    Range range{};
    int count = 0;
    for (int ring = 0; ring < kRings; ++ring) {
        for (int spoke = 0; spoke < kSpokes; ++spoke) {
            const int point = (spoke * fruit.points / kSpokes + ring) % fruit.points;
            const Point at = toward(middle, fruit.outline[point], kRingShare[ring]);
            if (!(at.x >= 0 && at.y >= 0 && at.x <= depth.width - 1 && at.y <= depth.height - 1)) continue;
            const int x = int(at.x + 0.5f), y = int(at.y + 0.5f);
            if (!(mask.covers(x, y) && mask.covers(x - clearance, y) && mask.covers(x + clearance, y) &&
                  mask.covers(x, y - clearance) && mask.covers(x, y + clearance)))
                continue;
            ++range.probes;
            const Point ray = toward(middle_ray, fruit.rays[point], kRingShare[ring]);
            const float distance = distance_to_center(float(depth.row(y)[x]), ray, cone.axis, sin_half_angle);
            if (is_depth(distance)) probes[count++] = {distance, kRingWeight[ring]};
        }
    }
    range.valid = float(count);
    if (count > 0) agree(probes.data(), count, kAgreement * sin_half_angle, range);
    return range;
}

template Range measure_range(Image<const uint16_t>, const Silhouette&, const Cone&);
template Range measure_range(Image<const float>, const Silhouette&, const Cone&);

}  // namespace fastfruit
