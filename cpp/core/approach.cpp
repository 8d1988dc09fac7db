#include "core/approach.hpp"

#include <array>

#include "core/corridor.hpp"

namespace fastfruit {
namespace {

constexpr float kClearanceStep = 0.005f;
constexpr int kClearanceSteps = 3;
constexpr int kTurns = 8, kAngles = 480, kRimProbes = 24;
constexpr float kTilts[2][2] = {{0.966f, 0.259f}, {0.866f, 0.5f}};  // cosine and sine of 15° and 30°
constexpr float kTurn = float(2 * kPi);

const std::array<Point, kAngles> kCircle = [] {
    std::array<Point, kAngles> points;
    for (int i = 0; i < kAngles; ++i)
        points[i] = {float(std::cos(2 * kPi * i / kAngles)), float(std::sin(2 * kPi * i / kAngles))};
    return points;
}();

int probes_around(float radius) { return std::min(kAngles, 1 + int(kTurn * radius / kSpacing)); }

// The gripper on one straight way. A convex volume is free if the cameras see past every point of its surface.
class Sweep {
public:
    Sweep(Corridor& corridor, const Target& target, const Gripper& gripper, Vector along, int& stopped_at)
        : stopped_at_(stopped_at), corridor_(corridor), target_(target), gripper_(gripper), along_(along),
          right_(Vector::UnitY().cross(along).normalized()), down_(along.cross(right_)),
          front_(corridor.middle() - along * target.radius) {}

    // What is likeliest to be blocked comes first, so that most ways end after a few probes.
    Approach search() {
        const float radius = gripper_.radius + kMargin;
        corridor_.aim(along_, radius, true);
        Passage passage = rim(radius);
        if (passage == Passage::free) passage = gripper_.fingers ? choose_roll(radius) : ring(radius);
        if (passage == Passage::free) passage = palm(0, radius);
        int steps = 0;
        while (passage == Passage::free && steps < kClearanceSteps && is_free_wider(radius, steps + 1)) ++steps;
        const Vector finger = outward(roll_);
        return {{along_.x(), along_.y(), along_.z()}, {finger.x(), finger.y(), finger.z()}, steps * kClearanceStep, passage};
    }

private:
    Vector outward(int angle) const {
        const Point turn = kCircle[unsigned(angle + kAngles) % kAngles];
        return right_ * turn.x + down_ * turn.y;
    }

    // It starts where the last way was stopped, and jumps about.
    Passage rim(float radius) {
        for (int i = 0; i < kRimProbes; ++i) {
            const int angle = (stopped_at_ + i * 7) % kRimProbes;
            const Passage passage = corridor_.probe(front_ + outward(angle * kAngles / kRimProbes) * radius);
            if (passage == Passage::free) continue;
            stopped_at_ = angle;
            return passage;
        }
        return Passage::free;
    }

    // The cylinder's end from `outer` in to `inner`, and its wall.
    Passage palm(float inner, float outer) {
        corridor_.forget_assistance();
        for (float radius = outer; radius > inner; radius -= kSpacing)
            for (int count = probes_around(radius), i = 0; i < count; ++i)
                if (const Passage p = corridor_.probe(front_ + outward(i * kAngles / count) * radius); p != Passage::free)
                    return p;
        // The rays to the far wall pass through the near one, as long as they are the present view's.
        for (const bool far : {true, false})
            for (int count = probes_around(outer), i = 0; i < count && (far || corridor_.assisted()); ++i) {
                const Vector out = outward(i * kAngles / count), point = front_ + out * outer;
                if ((out.dot(point) > 0) != far) continue;
                if (const Passage p = corridor_.line(point, along_ * -gripper_.reach); p != Passage::free) return p;
            }
        return Passage::free;
    }

    // From the palm to the target's middle, at one angle.
    Passage spoke(int angle, float inner, float outer) {
        const Vector out = outward(angle), end = corridor_.middle();
        for (float radius = outer; radius > inner; radius -= kSpacing)
            if (const Passage p = corridor_.probe(end + out * radius); p != Passage::free) return p;
        return corridor_.line(front_ + out * outer, along_ * target_.radius);
    }

    Passage spokes(int first, int last, float inner, float outer) {
        for (int angle = first, step = kAngles / probes_around(outer); angle < last + step; angle += step)
            if (const Passage p = spoke(std::min(angle, last), inner, outer); p != Passage::free) return p;
        return Passage::free;
    }

    // Near the axis, the skin lies against the palm.
    Passage ring(float radius) { return spokes(0, kAngles - 1, target_.radius / 2, radius); }

    // The angle from a finger's middle to its edge, half-way through closing.
    int half_width(float extra) const {
        const float across = gripper_.finger_width / 2 + kMargin + extra;
        return 1 + int(std::atan2(across, (target_.radius + gripper_.radius) / 2) / kTurn * kAngles);
    }

    // Takes the roll that leaves the most room beside the fingers.
    Passage choose_roll(float radius) {
        const int period = kAngles / gripper_.fingers, count = 1 + probes_around(radius) / gripper_.fingers;
        std::array<Passage, kAngles + 1> rolls;  // the worst of the fingers, for a finger of no width
        for (int i = 0; i < count; ++i) {
            rolls[i] = Passage::free;
            for (int finger = 0; finger < gripper_.fingers && rolls[i] == Passage::free; ++finger)
                rolls[i] = spoke(finger * kAngles / gripper_.fingers + i * period / count, target_.radius, radius);
        }
        const int needed = std::min((half_width(0) * count + period - 1) / period, count / 2);
        Passage best = Passage::blocked;
        for (int i = 0, most = -1; i < count; ++i) {
            Passage passage = Passage::free;
            int room = 0;
            for (; room <= count / 2; ++room) {
                const Passage sides = std::max(rolls[(i + room) % count], rolls[(i + count - room) % count]);
                if (room <= needed) passage = std::max(passage, sides);
                else if (sides != Passage::free) break;
            }
            best = std::min(best, passage);
            if (passage == Passage::free && room > most) most = room, roll_ = i * period / count;
        }
        return best;
    }

    bool is_free_wider(float radius, int steps) {
        const float extra = steps * kClearanceStep, outer = radius + extra, inner = outer - 0.7f * kClearanceStep;
        corridor_.aim(along_, outer, false);  // a clearance that is too small does no harm
        if (palm(inner, outer) != Passage::free) return false;
        if (!gripper_.fingers) return spokes(0, kAngles - 1, inner, outer) == Passage::free;
        for (int finger = 0, half = half_width(extra); finger < gripper_.fingers; ++finger) {
            const int middle = roll_ + finger * kAngles / gripper_.fingers;
            if (spokes(middle - half, middle + half, inner, outer) != Passage::free) return false;
            for (const int edge : {middle - half, middle + half})
                if (spoke(edge, target_.radius, outer) != Passage::free) return false;
        }
        return true;
    }

    int& stopped_at_;
    Corridor& corridor_;
    const Target& target_;
    const Gripper& gripper_;
    Vector along_, right_, down_, front_;
    int roll_ = 0;
};

// The line of sight, then two cones around it.
Vector direction(Vector sight, int way) {
    if (way == 0) return sight;
    const Vector right = Vector::UnitY().cross(sight).normalized(), down = sight.cross(right);
    const auto [cosine, sine] = kTilts[(way - 1) / kTurns];
    const Point turn = kCircle[(way - 1) % kTurns * kAngles / kTurns];
    return (sight * cosine - (right * turn.x + down * turn.y) * sine).normalized();
}

}  // namespace

Approach find_approach(const Surroundings& around, const Target& target, int own_fruit, const Mask& own,
                       const Gripper& gripper) {
    Corridor corridor(around, target, own_fruit, own, gripper);
    int stopped_at = 0;
    Approach best{{}, {}, 0, Passage::outside};
    for (int way = 0; way <= 2 * kTurns && best.passage != Passage::free; ++way) {
        const Vector along = direction(corridor.sight(), way);
        const Vector start = corridor.middle() - along * (target.radius + gripper.reach);
        if (!around.workspace.contains(around.to_workspace * start)) continue;
        const Approach approach = Sweep(corridor, target, gripper, along, stopped_at).search();
        if (approach.passage < best.passage) best = approach;
    }
    return best;
}

}  // namespace fastfruit
