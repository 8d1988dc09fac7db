// The rough-edge paper's Eq. 3. A pixel is in the upper approximation if any pixel under the operator is in
// the mask, and in the lower one if all are.
#pragma once

#include <array>

#include "core/vector/batch.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr int kStrip = 4;  // rows

// Calls `at(x)` over a row at least one batch wide. The last batch overlaps the one before it.
template <class At>
void each_batch(int width, At at) {
    const int last = width - int(Bytes::size);
    for (int x = 0; x < last; x += Bytes::size) at(x);
    at(last);
}

// Each pixel becomes two flags, "in the mask" and "outside it", so one OR over the operator gives both
// approximations. A fixed `Reach` lets the compiler unroll the common operators; 0 takes it from the argument.
template <int Reach>
void approximate_wide(Image<const uint8_t> mask, int any_reach, uint8_t care, uint8_t want, Image<uint8_t> out) {
    const int reach = Reach ? Reach : any_reach, size = 2 * reach + 1, width = mask.width;
    // Two lines, filled one row ahead: reading a line straight after writing it stalls on store forwarding.
    std::vector<uint8_t> lines(2 * std::size_t(width + 2 * reach));
    const auto line = [&](int y) { return lines.data() + (y & 1) * std::size_t(width + 2 * reach); };
    const Bytes zero(0), one(1), two(2), cared(care), wanted(want);
    for (int y = 0; y <= mask.height; ++y) {
        if (y < mask.height) {
            uint8_t* flags = line(y) + reach;
            each_batch(width, [=](int x) {
                Bytes least(255), most(0);
                for (int k = -reach; k <= reach; ++k) {
                    const auto pixels = Bytes::load_unaligned(mask.row(std::clamp(y + k, 0, mask.height - 1)) + x);
                    least = xsimd::min(least, pixels);
                    most |= pixels;
                }
                (xsimd::min(most, one) | (xsimd::bitwise_cast(least == zero) & two)).store_unaligned(flags + x);
            });
        }
        if (y == 0) continue;
        const uint8_t* flags = line(y - 1);
        uint8_t* row = out.row(y - 1);
        each_batch(width, [=](int x) {
            Bytes seen = Bytes::load_unaligned(flags + x);
            for (int k = 1; k < size; ++k) seen |= Bytes::load_unaligned(flags + x + k);
            (xsimd::bitwise_cast((seen & cared) == wanted) & one).store_unaligned(row + x);
        });
    }
}

// The paper's own 3×3 edge: some of the nine pixels are in the mask, but not all. In a strip of a few rows, each row's
// counts stay in registers. The mask is at least two pixels wider than a batch.
inline void boundary_3x3(Image<const uint8_t> mask, Image<uint8_t> out) {
    const int width = mask.width;
    const Bytes one(1), nine(9);
    for (int top = 0; top < mask.height; top += kStrip) {
        const int first = std::min(top, mask.height - kStrip);
        std::array<const uint8_t*, kStrip + 2> in;
        std::array<uint8_t*, kStrip> to;
        for (int k = 0; k < kStrip + 2; ++k) in[k] = mask.row(std::clamp(first + k - 1, 0, mask.height - 1));
        for (int k = 0; k < kStrip; ++k) to[k] = out.row(first + k);
        const auto strip = [=](auto count, auto write) {
            auto above = count(in[0]), here = count(in[1]);
            for (int k = 0; k < kStrip; ++k) {
                const auto below = count(in[k + 2]);
                write(to[k], above + here + below);
                above = here, here = below;
            }
        };
        each_batch(width - 2, [=](int x) {
            const auto inside = [=](const uint8_t* at) { return xsimd::min(Bytes::load_unaligned(at + x), one); };
            strip([=](const uint8_t* row) { return inside(row) + inside(row + 1) + inside(row + 2); },
                  [=](uint8_t* row, Bytes sum) {
                      xsimd::min(xsimd::min(sum, nine - sum), one).store_unaligned(row + x + 1);
                  });
        });
        for (int x : {0, width - 2})
            strip([=](const uint8_t* row) { return (row[x] != 0) + (row[x + 1] != 0); },
                  [=](uint8_t* row, int sum) { row[x ? x + 1 : 0] = unsigned(sum - 1) < 5; });
    }
}

inline void approximate(Image<const uint8_t> mask, int size, Approximation which, Image<uint8_t> out) {
    if (mask.width == 0 || mask.height == 0) return;
    constexpr int lanes = Bytes::size;
    if (mask.width < lanes) {
        // Repeating the last column changes no result, and makes the rows one batch wide.
        std::vector<uint8_t> wide(std::size_t(lanes) * mask.height), result(wide.size());
        for (int y = 0; y < mask.height; ++y)
            for (int x = 0; x < lanes; ++x) wide[std::size_t(y) * lanes + x] = mask.row(y)[std::min(x, mask.width - 1)];
        approximate({wide.data(), lanes, mask.height, lanes}, size, which, {result.data(), lanes, mask.height, lanes});
        for (int y = 0; y < mask.height; ++y) std::memcpy(out.row(y), &result[std::size_t(y) * lanes], mask.width);
        return;
    }
    if (size == 3 && which == Approximation::boundary && mask.width >= lanes + 2 && mask.height >= kStrip)
        return boundary_3x3(mask, out);
    const uint8_t care = which == Approximation::upper ? 1 : 3, want = which == Approximation::boundary ? 3 : 1;
    const int reach = std::min(size / 2, std::max(mask.width, mask.height));
    const auto run = reach == 1 ? approximate_wide<1> : reach == 2 ? approximate_wide<2> : approximate_wide<0>;
    run(mask, reach, care, want, out);
}

}  // namespace fastfruit::FASTFRUIT_TARGET
