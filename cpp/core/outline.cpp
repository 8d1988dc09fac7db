#include "core/outline.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/contour.hpp"
#include "core/dispatch.hpp"
#include "core/rim.hpp"

namespace fastfruit {
namespace {

constexpr float kSeenDepth = 1.5f;  // cells inside the outline, where a seen edge has visible fruit
constexpr float kFreeEdgeLogit = 1.5f;
constexpr float kHollowLogit = 2.5f;

// Negative outside the crop, so that every ray ends.
float logit_at(Image<const float> logits, float x, float y) {
    if (!(x >= 0 && y >= 0 && x < logits.width - 1 && y < logits.height - 1)) return -1;
    const int column = int(x), row = int(y);
    const float fx = x - column, fy = y - row;
    const float *top = logits.row(row) + column, *bottom = logits.row(row + 1) + column;
    return (top[0] + fx * (top[1] - top[0])) * (1 - fy) + (bottom[0] + fx * (bottom[1] - bottom[0])) * fy;
}

Point in_picture(Window window, Point cell) {
    return {window.origin.x + window.step * cell.x, window.origin.y + window.step * cell.y};
}

// Follows each ray from the middle of the whole fruit's logits to their zero crossing.
Rim trace_rim(Image<const float> visible, Image<const float> whole, Window window) {
    int count = 0, sum_x = 0, sum_y = 0;
    for (int y = 0; y < whole.height; ++y) {
        for (int x = 0; x < whole.width; ++x) {
            const int inside = -int(whole.row(y)[x] > 0);
            count -= inside, sum_x += inside & x, sum_y += inside & y;
        }
    }
    const Point middle = count ? Point{float(sum_x) / count, float(sum_y) / count} : Point{0, 0};
    Rim rim{{}, ray_directions(), {}, {}};
    rim.origins.fill(in_picture(window, middle));
    // Each ray starts where the last one ended, which is within a cell or two of its own end.
    int reach = int(std::sqrt(count / 3.14159f));
    for (int ray = 0; ray < kRays; ++ray) {
        const Point d = ray_directions()[ray];
        const auto at = [&](Image<const float> logits, float r) {
            return logit_at(logits, middle.x + r * d.x, middle.y + r * d.y);
        };
        float inner = at(whole, reach), outer = at(whole, reach + 1);
        while (reach > 0 && !(inner > 0)) outer = inner, inner = at(whole, --reach);
        while (outer > 0) inner = outer, outer = at(whole, ++reach + 1);
        const float radius = inner > 0 && std::isfinite(inner - outer) ? reach + inner / (inner - outer) : 0;
        rim.radii[ray] = window.step * radius;
        rim.seen[ray] = at(visible, radius - kSeenDepth) > 0;
    }
    return rim;
}

// Each ray crosses the contour at right angles, and is as long as a round fruit's of this area.
Rim trace_any_rim(Image<const float> visible, Image<const float> whole, Window window) {
    const Contour contour = trace_contour(whole);
    float area = 0;
    for (int i = 0; i < kRays; ++i)
        area += (contour[i].x * contour[(i + 1) % kRays].y - contour[i].y * contour[(i + 1) % kRays].x) / 2;
    const float radius = std::sqrt(std::abs(area) / 3.14159f);
    Rim rim{};
    for (int ray = 0; ray < kRays; ++ray) {
        const Point at = contour[ray], before = contour[(ray + kRays - 1) % kRays], after = contour[(ray + 1) % kRays];
        const float dx = after.x - before.x, dy = after.y - before.y, length = std::sqrt(dx * dx + dy * dy) + 1e-9f;
        const Point d = rim.directions[ray] = {dy / length, -dx / length};
        rim.origins[ray] = in_picture(window, {at.x - radius * d.x, at.y - radius * d.y});
        rim.radii[ray] = window.step * radius;
        rim.seen[ray] = logit_at(visible, at.x - kSeenDepth * d.x, at.y - kSeenDepth * d.y) > 0;
    }
    return rim;
}

Box nonzero_box(Image<const uint8_t> image) {
    std::vector<uint8_t> columns(image.width);
    uint8_t* in_column = columns.data();
    const int width = image.width;
    Box box{0, 0, 0, 0};
    for (int y = 0; y < image.height; ++y) {
        const uint8_t* row = image.row(y);
        uint8_t any = 0;
        for (int x = 0; x < width; ++x) in_column[x] |= row[x], any |= row[x];
        if (!any) continue;
        if (box.y1 == 0) box.y0 = y;
        box.y1 = y + 1;
    }
    if (box.y1 == 0) return box;
    for (box.x0 = 0; !in_column[box.x0];) ++box.x0;
    for (box.x1 = width; !in_column[box.x1 - 1];) --box.x1;
    return box;
}

std::size_t shared_pixels(const Mask& a, const Mask& b) {
    const Box both{std::max(a.box.x0, b.box.x0), std::max(a.box.y0, b.box.y0), std::min(a.box.x1, b.box.x1),
                   std::min(a.box.y1, b.box.y1)};
    if (both.width() <= 0) return 0;
    std::size_t count = 0;
    for (int y = both.y0; y < both.y1; ++y) {
        const uint8_t* p = a.pixels + std::size_t(y - a.box.y0) * a.box.width() + (both.x0 - a.box.x0);
        const uint8_t* q = b.pixels + std::size_t(y - b.box.y0) * b.box.width() + (both.x0 - b.box.x0);
        unsigned in_row = 0;
        for (int x = 0; x < both.width(); ++x) in_row += (p[x] != 0) & (q[x] != 0);
        count += in_row;
    }
    return count;
}

}  // namespace

Spans::Spans(const Point* outline, int width, int height) {
    const auto clamped = [](float value, int limit) { return int(std::clamp(value, 0.f, float(limit))); };
    const auto [left, right] =
        std::minmax_element(outline, outline + kRays, [](Point a, Point b) { return a.x < b.x; });
    const auto [top, bottom] =
        std::minmax_element(outline, outline + kRays, [](Point a, Point b) { return a.y < b.y; });
    box = {clamped(std::ceil(left->x), width), clamped(std::ceil(top->y), height),
           clamped(std::floor(right->x) + 1, width), clamped(std::floor(bottom->y) + 1, height)};
    starts.assign(box.height(), box.width()), ends.assign(box.height(), 0);
    for (int i = 0; i < kRays; ++i) {
        const Point a = outline[i], b = outline[(i + 1) % kRays];
        const float slope = a.y == b.y ? 0 : (b.x - a.x) / (b.y - a.y);
        const int last = clamped(std::floor(std::max(a.y, b.y)) + 1 - box.y0, box.height());
        for (int row = clamped(std::ceil(std::min(a.y, b.y)) - box.y0, box.height()); row < last; ++row) {
            const int first_right = clamped(a.x + slope * (row + box.y0 - a.y) + 1 - box.x0, box.width());
            starts[row] = std::min(starts[row], first_right), ends[row] = std::max(ends[row], first_right);
        }
    }
    for (int row = 0; row < box.height(); ++row) ends[row] = std::max(starts[row], ends[row]);
}

Box outline_fruit(Image<const uint8_t> bgr, Image<const float> visible, Image<const float> whole, Window window,
                  bool round, Point* outline, std::vector<uint8_t>& pixels) {
    Rim rim = (round ? trace_rim : trace_any_rim)(visible, whole, window);
    snap_to_edges(bgr, rim);
    for (int ray = 0; ray < kRays; ++ray) outline[ray] = rim.at(ray, std::max(rim.radii[ray], 0.f));

    // The outline now gives the fruit's own edge, so the logits need only say what hides it. Along a free edge the two
    // maps fall together, and their difference stays positive.
    std::vector<float> unhidden(std::size_t(whole.width) * whole.height);
    for (int y = 0; y < whole.height; ++y)
        for (int x = 0; x < whole.width; ++x)
            unhidden[y * whole.width + x] = visible.row(y)[x] + std::max(kFreeEdgeLogit - whole.row(y)[x], 0.f);
    // Rows are filled from end to end, which would bridge the hollow side of a bent fruit.
    for (int y = 0; y < whole.height && !round; ++y)
        for (int x = 0; x < whole.width; ++x)
            unhidden[y * whole.width + x] = std::min(unhidden[y * whole.width + x], whole.row(y)[x] + kHollowLogit);
    const Spans spans(outline, bgr.width, bgr.height);
    const Box box = spans.box;
    pixels.resize(pixels.size() + box.area());
    const Image<uint8_t> mask{pixels.data() + pixels.size() - box.area(), box.width(), box.height(), box.width()};
    const Point first{(box.x0 - window.origin.x) / window.step, (box.y0 - window.origin.y) / window.step};
    kernels().paint_mask({unhidden.data(), whole.width, whole.height, whole.width}, first, 1 / window.step, mask);
    for (int y = 0; y < mask.height; ++y) {
        std::fill(mask.row(y), mask.row(y) + spans.starts[y], 0);
        std::fill(mask.row(y) + spans.ends[y], mask.row(y) + mask.width, 0);
    }
    return tighten_last_mask(box, pixels);
}

Box tighten_last_mask(Box loose, std::vector<uint8_t>& pixels) {
    const std::size_t start = pixels.size() - loose.area();
    uint8_t* painted = pixels.data() + start;
    const Box tight = nonzero_box({painted, loose.width(), loose.height(), loose.width()});
    for (int y = 0; y < tight.height(); ++y)
        std::memmove(painted + std::size_t(y) * tight.width(),
                     painted + std::size_t(y + tight.y0) * loose.width() + tight.x0, tight.width());
    pixels.resize(start + tight.area());
    return {loose.x0 + tight.x0, loose.y0 + tight.y0, loose.x0 + tight.x1, loose.y0 + tight.y1};
}

std::size_t count_pixels(const Mask& mask) { return shared_pixels(mask, mask); }

void suppress_duplicates(const std::vector<Mask>& masks, float share, bool* keep) {
    std::vector<std::size_t> areas(masks.size());
    for (std::size_t i = 0; i < masks.size(); ++i) {
        areas[i] = count_pixels(masks[i]);
        keep[i] = areas[i] > 0;
        for (std::size_t j = 0; j < i && keep[i]; ++j)
            keep[i] = !keep[j] || shared_pixels(masks[i], masks[j]) <= share * std::min(areas[i], areas[j]);
    }
}

}  // namespace fastfruit
