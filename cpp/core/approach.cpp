#include "core/approach.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>

namespace fastfruit {
namespace {

constexpr float kSpacing = 0.004f;  // between probes, as the camera sees them: less than a fruiting shoot is thick
constexpr float kMargin = 0.004f;   // for errors in the depth and in the target's place
constexpr float kClearanceStep = 0.005f;
constexpr int kClearanceSteps = 3;
constexpr int kTurns = 8, kAngles = 256;
constexpr float kLeans[2][2] = {{0.966f, 0.259f}, {0.866f, 0.5f}};  // cosine and sine of 15° and 30°

using Vector = Eigen::Vector3f;

const std::array<Point, kAngles> kCircle = [] {
    std::array<Point, kAngles> points;
    for (int i = 0; i < kAngles; ++i)
        points[i] = {float(std::cos(2 * M_PI * i / kAngles)), float(std::sin(2 * M_PI * i / kAngles))};
    return points;
}();

// A convex volume is free if the camera sees past every point of its surface.
template <class T>
class Corridor {
public:
    Corridor(Image<const T> depth, float unit, const Projection& lens, const Target& target, const Mask& own)
        : depth_(depth), unit_(unit), lens_(lens), distorts_(lens.distorts()), target_(target), own_(own) {}

    // Probes the cylinder's wall at `outer`, and its ends from there in to `inner`. Stops at the first fault.
    Passage probe(Vector along, float inner, float outer, float reach) const {
        const Vector middle{target_.x, target_.y, target_.z}, front = middle + along * -target_.radius;
        const Vector right = Vector{0, 1, 0}.cross(along).normalized(), down = along.cross(right);
        const Vector back = along * -reach, collar = along * target_.radius;
        for (float radius = outer; radius > inner; radius -= kSpacing) {
            const int count = std::min(kAngles, 1 + int(6.3f * radius / kSpacing));
            for (int i = 0; i < count; ++i) {
                const Point turn = kCircle[i * kAngles / count];
                const Vector outward = right * turn.x + down * turn.y, point = front + outward * radius;
                Passage passage = look<true>(point);
                // Around the target's near half, it hides some of the space itself. There, only what is seen blocks.
                if (passage == Passage::free) passage = look<false>(point + collar);
                if (passage == Passage::free && radius == outer && outward.dot(point) > 0) {
                    passage = line<true>(point, back);
                    if (passage == Passage::free) passage = line<false>(point, collar);
                }
                if (passage != Passage::free) return passage;
            }
        }
        return Passage::free;
    }

private:
    template <bool kMustBeKnown>
    Passage line(Vector from, Vector span) const {
        const Vector to = from + span, seen = to * (from.z() / std::max(to.z(), 0.01f)) + from * -1;
        const int steps = 1 + int(std::min(std::sqrt(seen.dot(seen)) / kSpacing, 500.f));
        for (int step = 1; step <= steps; ++step)
            if (const Passage p = look<kMustBeKnown>(from + span * (float(step) / steps)); p != Passage::free) return p;
        return Passage::free;
    }

    template <bool kMustBeKnown>
    Passage look(Vector point) const {
        constexpr Passage unseen = kMustBeKnown ? Passage::unknown : Passage::free;
        const float nearness = 1 / point.z(), ray_x = point.x() * nearness, ray_y = point.y() * nearness;
        float x = ray_x, y = ray_y;
        if (distorts_) {
            if (!(x * x + y * y < lens_.max_radius2)) return unseen;
            distort(lens_, x, y, [](float a, float b) { return a / b; });
        }
        const float u = x * lens_.fx + lens_.cx + 0.5f, v = y * lens_.fy + lens_.cy + 0.5f;
        if (!(point.z() > 0 && u >= 0 && v >= 0 && u < depth_.width && v < depth_.height)) return unseen;
        const float z = unit_ * depth_.row(int(v))[int(u)];
        if (is_depth(z) && z > point.z() + kMargin) return Passage::free;
        // Where the colour image shows the fruit's own skin, nothing stands before it.
        const bool on_fruit = own_.covers(int(u), int(v));
        if (!is_depth(z)) return on_fruit ? Passage::free : unseen;
        const Vector off{ray_x * z - target_.x, ray_y * z - target_.y, z - target_.z};
        const float own = (on_fruit ? 1.25f * target_.own_radius : 1.1f * target_.radius) + kMargin;
        return off.dot(off) < own * own ? Passage::free : Passage::blocked;
    }

    Image<const T> depth_;
    float unit_;
    Projection lens_;
    bool distorts_;
    Target target_;
    Mask own_;
};

}  // namespace

template <class T>
Approach find_approach(Image<const T> depth, float unit, const Projection& lens, const Target& target, const Mask& own,
                       const Gripper& gripper) {
    const Corridor<T> corridor(depth, unit, lens, target, own);
    const Vector sight = Vector{target.x, target.y, target.z}.normalized();
    const Vector right = Vector{0, 1, 0}.cross(sight).normalized(), down = sight.cross(right);
    const float radius = gripper.radius + kMargin;
    Passage best = Passage::blocked;
    for (int way = 0; way <= 2 * kTurns; ++way) {
        Vector along = sight;
        if (way > 0) {
            const auto [cosine, sine] = kLeans[(way - 1) / kTurns];
            const Point turn = kCircle[(way - 1) % kTurns * kAngles / kTurns];
            along = (sight * cosine + (right * turn.x + down * turn.y) * -sine).normalized();
        }
        const Passage passage = corridor.probe(along, 0, radius, gripper.reach);
        best = std::min(best, passage);
        if (passage != Passage::free) continue;
        float wider = radius;
        for (int step = 0; step < kClearanceSteps; ++step, wider += kClearanceStep)
            if (corridor.probe(along, wider + 0.4f * kSpacing, wider + kClearanceStep, gripper.reach) != Passage::free)
                break;
        return {{along.x(), along.y(), along.z()}, wider - radius, Passage::free};
    }
    return {{0, 0, 0}, 0, best};
}

template Approach find_approach(Image<const uint16_t>, float, const Projection&, const Target&, const Mask&,
                                const Gripper&);
template Approach find_approach(Image<const float>, float, const Projection&, const Target&, const Mask&,
                                const Gripper&);

}  // namespace fastfruit
