#include "core/contour.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace fastfruit {
namespace {

constexpr int kStepX[4] = {0, 1, 0, -1}, kStepY[4] = {-1, 0, 1, 0};  // up, right, down, left
constexpr float kTurnShare = 0.4f;                                   // of the points go by turning, the rest by length

// Walks along the cracks between positive cells and the others, from the cell at x, y, whose upper neighbour is not
// positive. Each crack gives the place where the logits cross zero.
std::vector<Point> follow_border(Image<const float> logits, int x, int y) {
    const auto at = [&](int column, int row) {
        const float value = logits.holds(column, row) ? logits.row(row)[column] : -1e3f;
        return std::isfinite(value) ? value : -1e3f;
    };
    std::vector<Point> border;
    const int first_x = x, first_y = y;
    int side = 0;
    do {
        const float inner = at(x, y), share = inner / (inner - at(x + kStepX[side], y + kStepY[side]));
        border.push_back({x + share * kStepX[side], y + share * kStepY[side]});
        const int ahead = (side + 1) % 4, next_x = x + kStepX[ahead], next_y = y + kStepY[ahead];
        if (!(at(next_x, next_y) > 0))
            side = ahead;
        else if (at(next_x + kStepX[side], next_y + kStepY[side]) > 0)
            x = next_x + kStepX[side], y = next_y + kStepY[side], side = (side + 3) % 4;
        else
            x = next_x, y = next_y;
    } while (x != first_x || y != first_y || side != 0);
    return border;
}

// Going up from the peak may meet a hole or another blob, whose border is shorter.
std::vector<Point> longest_border(Image<const float> logits) {
    const auto positive = [&](int x, int y) { return logits.row(y)[x] > 0 && std::isfinite(logits.row(y)[x]); };
    int peak_x = 0, peak_y = 0;
    for (int y = 0; y < logits.height; ++y)
        for (int x = 0; x < logits.width; ++x)
            if (logits.row(y)[x] > logits.row(peak_y)[peak_x]) peak_x = x, peak_y = y;
    std::vector<Point> longest;
    for (int y = peak_y; y >= 0; --y) {
        if (!positive(peak_x, y) || (y > 0 && positive(peak_x, y - 1))) continue;
        auto border = follow_border(logits, peak_x, y);
        if (border.size() > longest.size()) longest = std::move(border);
    }
    return longest;
}

}  // namespace

Contour trace_contour(Image<const float> logits) {
    const std::vector<Point> border = longest_border(logits);
    const int count = int(border.size());
    if (count == 0) return {};
    const auto point = [&](int i) { return border[(i + 2 * count) % count]; };
    std::vector<float> lengths(count), turns(count);
    float length = 1e-6f, turn = 1e-6f;
    for (int i = 0; i < count; ++i) {
        const auto squared = [](float x, float y) { return x * x + y * y; };
        const Point before = point(i - 2), from = point(i), to = point(i + 1), after = point(i + 3);
        length += lengths[i] = std::sqrt(squared(to.x - from.x, to.y - from.y));
        const float ax = to.x - before.x, ay = to.y - before.y, bx = after.x - from.x, by = after.y - from.y;
        turn += turns[i] =
            lengths[i] * std::abs(ax * by - ay * bx) / std::sqrt(squared(ax, ay) * squared(bx, by) + 1e-6f);
    }
    const auto weight = [&](int i) {
        return kRays * ((1 - kTurnShare) * lengths[i] / length + kTurnShare * turns[i] / turn);
    };
    Contour contour;
    float reached = 0;
    for (int ray = 0, i = 0; ray < kRays; ++ray) {
        while (i < count - 1 && reached + weight(i) <= ray) reached += weight(i++);
        contour[ray] = toward(point(i), point(i + 1), std::min((ray - reached) / (weight(i) + 1e-9f), 1.f));
    }
    return contour;
}

}  // namespace fastfruit
