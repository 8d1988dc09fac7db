#include "core/outline.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/dispatch.hpp"

namespace fastfruit {
namespace {

// Negative outside the crop, so that every spoke ends.
float logit_at(Image<const float> logits, float x, float y) {
    if (!(x >= 0 && y >= 0 && x < logits.width - 1 && y < logits.height - 1)) return -1;
    const int column = int(x), row = int(y);
    const float fx = x - column, fy = y - row;
    const float *top = logits.row(row) + column, *bottom = logits.row(row + 1) + column;
    return (top[0] + fx * (top[1] - top[0])) * (1 - fy) + (bottom[0] + fx * (bottom[1] - bottom[0])) * fy;
}

// The box around the elements above zero; empty if there are none.
template <class T>
Box positive_box(Image<const T> image) {
    std::vector<T> column_peaks(image.width, T(0));
    T* peaks = column_peaks.data();
    const int width = image.width;
    Box box{0, 0, 0, 0};
    for (int y = 0; y < image.height; ++y) {
        const T* row = image.row(y);
        T any = 0;
        for (int x = 0; x < width; ++x) peaks[x] = std::max(peaks[x], row[x]);
        if constexpr (sizeof(T) == 1) {
            for (int x = 0; x < width; ++x) any |= row[x];
        } else {
            int count = 0;
            for (int x = 0; x < width; ++x) count += row[x] > 0;
            any = T(count);
        }
        if (any == 0) continue;
        if (box.y1 == 0) box.y0 = y;
        box.y1 = y + 1;
    }
    if (box.y1 == 0) return box;
    for (box.x0 = 0; !(peaks[box.x0] > 0);) ++box.x0;
    for (box.x1 = width; !(peaks[box.x1 - 1] > 0);) --box.x1;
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

void trace_outline(Image<const float> logits, Window window, const std::vector<Point>& spokes, Point* outline) {
    int count = 0, sum_x = 0, sum_y = 0;
    for (int y = 0; y < logits.height; ++y) {
        for (int x = 0; x < logits.width; ++x) {
            const int inside = -int(logits.row(y)[x] > 0);
            count -= inside, sum_x += inside & x, sum_y += inside & y;
        }
    }
    const Point middle = count ? Point{float(sum_x) / count, float(sum_y) / count} : Point{0, 0};
    // Each spoke starts where the last one ended, which is within a cell or two of its own end.
    int reach = int(std::sqrt(count / 3.14159f));
    for (const Point& spoke : spokes) {
        const auto at = [&](int r) { return logit_at(logits, middle.x + r * spoke.x, middle.y + r * spoke.y); };
        float inner = at(reach), outer = at(reach + 1);
        while (reach > 0 && !(inner > 0)) outer = inner, inner = at(--reach);
        while (outer > 0) inner = outer, outer = at(++reach + 1);
        const float radius = inner > 0 ? reach + inner / (inner - outer) : 0;
        *outline++ = {window.origin.x + window.step * (middle.x + radius * spoke.x),
                      window.origin.y + window.step * (middle.y + radius * spoke.y)};
    }
}

Box paint_visible(Image<const float> logits, Window window, int width, int height, std::vector<uint8_t>& pixels) {
    const Box cells = positive_box(logits);
    const auto pixel = [&](float origin, int cell, int cell_count, int limit) {
        const float position = origin + window.step * std::clamp(float(cell), -0.5f, cell_count - 0.5f);
        return int(std::clamp(std::ceil(position), 0.f, float(limit)));
    };
    const Box loose{pixel(window.origin.x, cells.x0 - 1, logits.width, width),
                    pixel(window.origin.y, cells.y0 - 1, logits.height, height),
                    pixel(window.origin.x, cells.x1, logits.width, width),
                    pixel(window.origin.y, cells.y1, logits.height, height)};
    if (cells.area() == 0 || loose.area() == 0) return {0, 0, 0, 0};

    const std::size_t start = pixels.size();
    pixels.resize(start + loose.area());
    uint8_t* painted = pixels.data() + start;
    const Point first{(loose.x0 - window.origin.x) / window.step, (loose.y0 - window.origin.y) / window.step};
    kernels().paint_mask(logits, first, 1 / window.step, {painted, loose.width(), loose.height(), loose.width()});

    return tighten_last_mask(loose, pixels);
}

Box tighten_last_mask(Box loose, std::vector<uint8_t>& pixels) {
    const std::size_t start = pixels.size() - loose.area();
    uint8_t* painted = pixels.data() + start;
    const Box tight = positive_box<uint8_t>({painted, loose.width(), loose.height(), loose.width()});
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
