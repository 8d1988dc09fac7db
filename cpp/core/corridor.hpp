// Whether the space that a gripper sweeps is free, one probe at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/approach.hpp"

namespace fastfruit {

constexpr float kSpacing = 0.004f;  // between probes, as the camera sees them: less than a fruiting shoot is thick
constexpr float kMargin = 0.004f;   // for errors in the depth and in the target's place

// A cylinder that ends at a target's middle.
class Corridor {
public:
    Corridor(const Surroundings& around, const Target& target, int own_fruit, const Mask& own, const Gripper& gripper)
        : around_(around), distorts_(around.lens.distorts()), target_(target), own_(own), reach_(gripper.reach),
          middle_(target.x, target.y, target.z), sight_(middle_.normalized()) {
        const float furthest = target.radius + gripper.reach + 2 * gripper.radius;
        for (int i = 0; i < int(around.fruit.size()); ++i)
            if (const Ball& ball = around.fruit[i]; i != own_fruit && offset(ball).norm() < furthest + ball.radius)
                neighbours_.push_back(ball);
    }

    const Vector& middle() const { return middle_; }
    const Vector& sight() const { return sight_; }

    // True once a probe has needed an older view.
    bool assisted() const { return assisted_; }
    void forget_assistance() { assisted_ = false; }

    void aim(Vector along, float radius, bool with_older_views) {
        along_ = along, radius2_ = radius * radius, views_ = with_older_views ? around_.views.size() : 1;
        in_the_way_.clear();
        for (const Ball& ball : neighbours_) {
            const Vector off = offset(ball);
            const float before = std::clamp(off.dot(along), -target_.radius - reach_, 0.f);
            if ((off - along * before).norm() < radius + ball.radius) in_the_way_.push_back(ball);
        }
    }

    // The newest view that knows the point decides.
    Passage probe(Vector point) {
        for (const Ball& ball : in_the_way_)
            if ((point - middle_ - offset(ball)).squaredNorm() < ball.radius * ball.radius) return Passage::blocked;
        const Sighting now = look(around_.views[0], around_.lens, distorts_, point);
        if (now.surface > now.range + kMargin) return Passage::free;
        Verdict verdict = judge(around_.views[0], now, point, true);
        bool hidden = verdict == Verdict::hidden;
        for (std::size_t i = 1; i < views_ && verdict > Verdict::taken; ++i) {
            const DepthView& view = around_.views[i];
            verdict = judge(view, look(view, around_.lens, distorts_, view.from_now * point), point, false);
            assisted_ = true;
        }
        if (verdict == Verdict::free) return Passage::free;
        return verdict == Verdict::taken || hidden ? Passage::blocked : Passage::unknown;
    }

    // Without its start. A line along a ray needs few probes, unless another view has to see it.
    Passage line(Vector from, Vector span) {
        const Vector to = from + span, seen = to * (from.z() / std::max(to.z(), 0.01f)) - from;
        const bool was_assisted = std::exchange(assisted_, false);
        Passage passage = steps(from, span, seen.norm() / kSpacing);
        if (passage == Passage::free && assisted_) passage = steps(from, span, span.norm() / (1.5f * kSpacing));
        assisted_ |= was_assisted;
        return passage;
    }

private:
    enum class Verdict { free, taken, hidden, unseen };

    static constexpr float kLeafContact = 0.002f;  // behind a leaf: further on, it may lie on wood
    static constexpr float kNoise = 0.01f;         // at 1 m: how far stereo moves a fruit's skin and spreads its rim
    static constexpr float kCore = 0.8f;           // of a fruit's radius: inside it, the mask has no ragged edge

    Vector offset(const Ball& ball) const { return Vector(ball.x, ball.y, ball.z) - middle_; }

    Passage steps(Vector from, Vector span, float wanted) {
        const int count = 1 + int(std::min(wanted, 500.f));
        for (int step = count; step > 0; --step)
            if (const Passage p = probe(from + span * (float(step) / count)); p != Passage::free) return p;
        return Passage::free;
    }

    Verdict judge(const DepthView& view, const Sighting& seen, Vector point, bool is_now) const {
        if (!seen.in_view) return Verdict::unseen;
        if (seen.surface > seen.range + kMargin) return Verdict::free;
        // Where the colour image shows the fruit's own skin, nothing stands before it.
        const bool on_fruit = is_now && own_.covers(seen.x, seen.y);
        const bool is_whole = target_.own_radius == target_.radius;  // and no peduncle
        const bool on_near_side = !is_whole || (point - middle_).dot(sight_) < 0.5f * target_.radius;
        if (seen.surface == 0) {
            if (on_fruit) return on_near_side ? Verdict::free : Verdict::hidden;
            const float range = shadow_range(view, around_.lens.fx, seen.x, seen.y, 0.8f * seen.range);
            return range > seen.range + kMargin ? Verdict::free : Verdict::unseen;
        }
        const Vector ray = point - view.origin, off = view.origin + ray * (seen.surface / seen.range) - middle_;
        const bool is_leaf = view.leaves.width && view.leaves.row(seen.y)[seen.x] && !on_fruit;
        if (is_leaf) return seen.range < seen.surface + kLeafContact ? Verdict::free : Verdict::hidden;
        const float own = (on_fruit ? 1.25f * target_.own_radius : 1.1f * target_.radius) +
                          std::max(kMargin, kNoise * seen.range * seen.range);
        if (off.squaredNorm() < own * own) {
            if (!is_now) return Verdict::hidden;
            // A twig on the skin is within the depth's noise, but it is not in the mask.
            const float core = kCore * target_.radius;
            if (is_whole && !on_fruit && middle_.cross(ray).squaredNorm() < core * core * ray.squaredNorm())
                return Verdict::taken;
            return on_near_side ? Verdict::free : Verdict::hidden;
        }
        const float along = off.dot(along_);
        const bool inside = along < 0 && along > -target_.radius - reach_ && off.squaredNorm() - along * along < radius2_;
        return inside || seen.surface > seen.range - kMargin ? Verdict::taken : Verdict::hidden;
    }

    const Surroundings& around_;
    bool distorts_;
    Target target_;
    Mask own_;
    float reach_;
    Vector middle_, sight_, along_;
    float radius2_ = 0;
    std::size_t views_ = 1;
    bool assisted_ = false;
    std::vector<Ball> neighbours_, in_the_way_;
};

}  // namespace fastfruit
