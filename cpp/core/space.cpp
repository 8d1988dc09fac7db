#include "core/space.hpp"

#include <algorithm>
#include <array>

namespace fastfruit {
namespace {

constexpr int kSmearPx = 3;       // over which stereo blurs a step in depth
constexpr int kLines = 16;        // that vote on the shadows' side
constexpr float kStep = 1.1f;     // between two depths that are different surfaces
constexpr int kLeastVotes = 12;

uint16_t steps_at(Image<const uint16_t> depth, int x, int y) {
    const uint16_t steps = depth.holds(x, y) ? depth.row(y)[x] : 0;
    return steps == UINT16_MAX ? 0 : steps;
}

// The pixels from a hole to the next depth; 0 if the image or `most` ends first.
int gap(Image<const uint16_t> depth, int x, int y, Side way, int most) {
    const int room = way.x > 0 ? depth.width - 1 - x : way.x < 0 ? x : way.y > 0 ? depth.height - 1 - y : y;
    const std::ptrdiff_t step = way.x + way.y * depth.stride;
    const uint16_t* start = depth.row(y) + x;
    const auto has_depth = [&](int count) { return uint16_t(start[count * step] + 1) > 1; };
    // Stereo spreads every surface over a few pixels, so none is stepped over.
    most = std::min(most, room);
    int count = std::min(kSmearPx, most);
    while (count < most && !has_depth(count)) count = std::min(count + kSmearPx, most);
    if (count <= 0 || !has_depth(count)) return 0;
    while (has_depth(count - 1)) --count;
    return count;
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
// So a hole that is no wider than the disparity at its edge holds nothing nearer than that.
float shadow_range(const DepthView& view, float focal_px, int x, int y, float nearest) {
    const float product = focal_px * view.baseline;
    const Side side = view.side;
    const int to_edge = gap(view.depth, x, y, side, int(std::min(product / nearest, 1e3f)));
    float edge = 0;  // its disparity
    for (int i = 0; to_edge && i < kSmearPx; ++i)
        if (const uint16_t steps = steps_at(view.depth, x + (to_edge + i) * side.x, y + (to_edge + i) * side.y))
            edge = std::max(edge, product / (view.unit * steps));
    const int left = int(std::min(edge, 1e3f)) + 1 - to_edge;
    return edge > 0 && gap(view.depth, x, y, {-side.x, -side.y}, left) ? product / std::max(edge - to_edge, 1.f) : 0;
}

}  // namespace fastfruit
