#include "core/regions.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace fastfruit {
namespace {

// Each run's region, named by the first run in it.
std::vector<int32_t> join_runs(const Runs& all) {
    const Run* runs = all.runs.data();
    std::vector<int32_t> parents(all.runs.size());
    std::iota(parents.begin(), parents.end(), 0);
    int32_t* parent = parents.data();
    const auto root = [parent](int32_t run) {
        while (parent[run] != run) run = parent[run] = parent[parent[run]];
        return run;
    };
    for (std::size_t y = 1; y + 1 < all.first_of_row.size(); ++y) {
        // Both rows end at the same column, so they run out together.
        for (int32_t above = all.first_of_row[y - 1], here = all.first_of_row[y]; here < all.first_of_row[y + 1];) {
            if (runs[above].label == runs[here].label) {
                const int32_t a = root(above), b = parent[here] == here ? here : root(here);
                parent[std::max(a, b)] = std::min(a, b);
            }
            const int32_t end_above = runs[above].end, end_here = runs[here].end;
            above += end_above <= end_here, here += end_here <= end_above;
        }
    }
    for (int32_t& run : parents) run = parent[run];
    return parents;
}

}  // namespace

int label_regions(const Runs& all, const std::vector<LabColor>& colors, std::size_t min_pixels, Image<int32_t> labels) {
    const std::vector<int32_t> region = join_runs(all);
    const int32_t runs = int32_t(region.size());
    std::vector<int32_t> value(runs);  // a region's pixel count, then its number, or -1 while it has none
    for (int32_t i = 0; i < runs; ++i) value[region[i]] += all.runs[i].end - all.runs[i].start;
    std::vector<LabColor> kept;  // by number
    for (int32_t i = 0; i < runs; ++i) {
        const bool stands = std::size_t(value[i]) >= std::max<std::size_t>(min_pixels, 1) || i == 0;
        value[i] = stands ? int32_t(kept.size()) : -1;
        if (stands) kept.push_back(colors[all.runs[i].label]);
    }
    constexpr int kBurst = 8;  // runs are short: one fixed write, partly overwritten by the next, avoids a loop
    for (int y = 0; y < labels.height; ++y) {
        int32_t* row = labels.row(y);
        int32_t below = all.first_of_row[y + 1];
        for (int32_t i = all.first_of_row[y]; i < all.first_of_row[y + 1]; ++i) {
            const Run run = all.runs[i];
            if (value[region[i]] < 0) {
                const LabColor own = colors[run.label];
                int least = std::numeric_limits<int>::max();
                const auto consider = [&](int32_t k) {
                    if (k < 0) return;
                    const int off =
                        std::abs(kept[k].l - own.l) + std::abs(kept[k].a - own.a) + std::abs(kept[k].b - own.b);
                    if (off < least) least = off, value[i] = k;
                };
                if (run.start > 0) consider(value[region[i - 1]]);
                if (run.end < labels.width) consider(value[region[i + 1]]);
                if (y > 0) consider(labels.row(y - 1)[run.start]);
                if (y + 1 < labels.height) {
                    while (all.runs[below].end < run.end) ++below;
                    consider(value[region[below]]);
                }
            }
            const int32_t label = value[region[i]];
            int x = run.start;
            for (; x < run.end && x + 2 * kBurst <= labels.width; x += 2 * kBurst)
                std::fill_n(row + x, 2 * kBurst, label);
            for (; x < run.end; ++x) row[x] = label;
        }
    }
    return int(kept.size());
}

void mean_colors(Image<const uint8_t> bgr, Image<const int32_t> labels, int count, float* means) {
    std::vector<std::array<uint64_t, 4>> sums(count);
    for (int y = 0; y < bgr.height; ++y) {
        const uint8_t* pixel = bgr.row(y);
        const int32_t* label = labels.row(y);
        for (int x = 0; x < bgr.width; ++x, pixel += 3) {
            if (label[x] < 0 || label[x] >= count) continue;
            auto& sum = sums[label[x]];
            sum[0] += pixel[0], sum[1] += pixel[1], sum[2] += pixel[2], ++sum[3];
        }
    }
    for (const auto& sum : sums)
        for (int i = 0; i < 4; ++i)
            *means++ = i == 3 ? float(sum[3]) : float(sum[i]) / float(std::max<uint64_t>(sum[3], 1));
}

}  // namespace fastfruit
