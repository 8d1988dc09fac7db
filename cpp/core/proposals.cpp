#include "core/proposals.hpp"

#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

float area(Corners box) { return std::max(box.x1 - box.x0, 0.f) * std::max(box.y1 - box.y0, 0.f); }

bool overlap(Corners a, Corners b, float iou) {
    const float shared = area({std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)});
    return shared > iou * (area(a) + area(b) - shared);
}

}  // namespace

void propose(const DetectorMaps& maps, Point cell, const Wanted& wanted, std::vector<Corners>& boxes,
             std::vector<int32_t>& indices) {
    const std::size_t cells = std::size_t(maps.width) * maps.height;
    const float min_logit = std::log(wanted.min_score / (1 - wanted.min_score));
    for (std::size_t i = 0; i < cells; ++i) {
        bool passes = false;
        for (int c = 0; c < maps.classes; ++c) passes |= maps.logits[c * cells + i] > min_logit;
        if (!passes) continue;
        const float* raw = maps.boxes + i;
        const float x = (i % maps.width + 0.5f + raw[0]) * cell.x, y = (i / maps.width + 0.5f + raw[cells]) * cell.y;
        const float width = std::exp(raw[2 * cells]) * cell.x, height = std::exp(raw[3 * cells]) * cell.y;
        const float longest = std::max(width, height);
        if (!(x < wanted.extent.x && y < wanted.extent.y && longest >= wanted.least && longest <= wanted.most)) continue;
        boxes.push_back({x - width / 2, y - height / 2, x + width / 2, y + height / 2});
        indices.push_back(int32_t(i));
    }
}

std::vector<int> distinct_boxes(const Corners* boxes, const float* scores, int count, float iou, std::size_t limit) {
    std::vector<int> order, kept;
    for (int i = 0; i < count; ++i)
        if (scores[i] > 0) order.push_back(i);  // NaN would break the sort
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
    for (auto i = order.begin(); i != order.end() && kept.size() < limit; ++i)
        if (std::none_of(kept.begin(), kept.end(), [&](int better) { return overlap(boxes[*i], boxes[better], iou); }))
            kept.push_back(*i);
    return kept;
}

}  // namespace fastfruit
