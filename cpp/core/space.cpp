#include "core/space.hpp"

#include <algorithm>
#include <array>

namespace fastfruit {
namespace {

constexpr int kSmearPx = 3;       // over which stereo blurs a step in depth
constexpr float kNearest = 0.2f;  // metres: no shadow is wider than that of a surface this near
constexpr int kLines = 16;        // that vote on the shadows' side
constexpr float kStep = 1.1f;     // between two depths that are different surfaces
constexpr int kLeastVotes = 12;

uint16_t steps_at(Image<const uint16_t> depth, int x, int y) {
    const uint16_t steps = depth.holds(x, y) ? depth.row(y)[x] : 0;
    return steps == UINT16_MAX ? 0 : steps;
}

// The pixels from a hole to the next depth; 0 if the image or `most` ends first.
int gap(Image<const uint16_t> depth, int x, int y, Side way, int most) {
    for (int count = 1; count <= most && depth.holds(x += way.x, y += way.y); ++count)
        if (steps_at(depth, x, y)) return count;
    return 0;
}

// Counts a line's holes that have the nearer surface after them, and those that have it before them.
void vote(Image<const uint16_t> depth, int x, int y, Side way, int* votes) {
    uint16_t before = 0;
    for (bool in_hole = false; depth.holds(x, y); x += way.x, y += way.y) {
        const uint16_t steps = steps_at(depth, x, y);
        if (steps && in_hole && before) votes[0] += before > kStep * steps, votes[1] += steps > kStep * before;
        in_hole = !steps, before = steps ? steps : before;
    }
}

}  // namespace

Side shadow_side(Image<const uint16_t> depth) {
    constexpr std::array<Side, 4> sides{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};  // the first is an upright RealSense's
    std::array<int, 4> votes{};
    for (int line = 0; line < kLines; ++line) {
        vote(depth, 0, (2 * line + 1) * depth.height / (2 * kLines), {2, 0}, &votes[0]);
        vote(depth, (2 * line + 1) * depth.width / (2 * kLines), 0, {0, 2}, &votes[2]);
    }
    const auto best = std::max_element(votes.begin(), votes.end()) - votes.begin();
    return sides[votes[best] >= kLeastVotes && votes[best] > 2 * votes[best ^ 1] ? best : 0];
}

// The second lens cannot see a point that lies further behind an edge, in disparity, than beside it, in pixels.
// So a hole that is no wider than its step in depth explains, holds nothing nearer than that.
float shadow_range(const DepthView& view, float focal_px, int x, int y) {
    const float product = focal_px * view.baseline;
    const int most = int(std::min(product / kNearest, 1e3f));
    const Side side = view.side;
    const int to_near = gap(view.depth, x, y, side, most);
    const int to_far = to_near ? gap(view.depth, x, y, {-side.x, -side.y}, most) : 0;
    if (!to_far) return 0;
    float near = 0, far = 1e9f;  // disparities
    for (int i = 0; i < kSmearPx; ++i) {
        if (const uint16_t steps = steps_at(view.depth, x + (to_near + i) * side.x, y + (to_near + i) * side.y))
            near = std::max(near, product / (view.unit * steps));
        if (const uint16_t steps = steps_at(view.depth, x - (to_far + i) * side.x, y - (to_far + i) * side.y))
            far = std::min(far, product / (view.unit * steps));
    }
    const int width = to_near + to_far - 1;
    return near > far + 1 && width <= near - far + kSmearPx ? product / std::max(near - to_near, far) : 0;
}

}  // namespace fastfruit
