#include "core/crops.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace fastfruit {
namespace {

// Two neighbouring pixels along one axis, and their weights out of 256. One outside the image has none.
struct Tap {
    int first, second;
    uint16_t first_weight, second_weight;
};

Tap tap(float position, int count) {
    const float inside = std::clamp(position, -2.f, count + 1.f), floor = std::floor(inside);
    const int first = int(floor), share = int((inside - floor) * 256 + 0.5f);
    const auto weight = [=](int index, int value) { return uint16_t(index >= 0 && index < count ? value : 0); };
    return {std::clamp(first, 0, count - 1), std::clamp(first + 1, 0, count - 1), weight(first, 256 - share),
            weight(first + 1, share)};
}

uint8_t blend(uint8_t a, uint8_t b, uint16_t weight_a, uint16_t weight_b) {
    return uint16_t(a * weight_a + b * weight_b + 128) >> 8;
}

}  // namespace

// Both blends run along contiguous bytes, which the compiler vectorises. Only the gathering between them is scalar.
void take_crop(Image<const uint8_t> bgr, Window window, int size, uint32_t* bgra) {
    std::vector<Tap> columns(size);
    std::vector<uint16_t> weights(8 * size);
    for (int x = 0; x < size; ++x) {
        columns[x] = tap(window.origin.x + window.step * x, bgr.width);
        std::fill_n(&weights[4 * x], 3, columns[x].first_weight);
        std::fill_n(&weights[4 * (size + x)], 3, columns[x].second_weight);
    }
    const int left = columns.front().first, span = 3 * (columns.back().second + 1 - left), bytes = 4 * size;
    std::vector<uint8_t> scratch(span + 1 + 2 * bytes);
    uint8_t* __restrict row = scratch.data(), * __restrict firsts = row + span + 1, * __restrict seconds = firsts + bytes;
    const uint16_t* __restrict weight = weights.data();
    const Tap* __restrict column = columns.data();
    for (int y = 0; y < size; ++y) {
        const Tap rows = tap(window.origin.y + window.step * y, bgr.height);
        const uint8_t *top = bgr.row(rows.first) + 3 * left, *bottom = bgr.row(rows.second) + 3 * left;
        for (int i = 0; i < span; ++i) row[i] = blend(top[i], bottom[i], rows.first_weight, rows.second_weight);
        for (int x = 0; x < size; ++x) {
            std::memcpy(firsts + 4 * x, row + 3 * (column[x].first - left), 4);
            std::memcpy(seconds + 4 * x, row + 3 * (column[x].second - left), 4);
        }
        auto* out = reinterpret_cast<uint8_t*>(bgra + y * size);
        for (int i = 0; i < bytes; ++i) out[i] = blend(firsts[i], seconds[i], weight[i], weight[bytes + i]);
    }
}

}  // namespace fastfruit
