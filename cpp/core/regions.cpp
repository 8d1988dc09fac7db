#include "core/regions.hpp"

#include <algorithm>
#include <array>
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

int label_regions(const Runs& all, std::size_t min_pixels, Image<int32_t> labels) {
    const std::vector<int32_t> region = join_runs(all);
    std::vector<int32_t> value(region.size());  // a region's pixel count, then its number
    for (std::size_t i = 0; i < region.size(); ++i) value[region[i]] += all.runs[i].end - all.runs[i].start;
    constexpr int kBurst = 8;  // runs are short: one fixed write, partly overwritten by the next, avoids a loop
    int count = 0;
    for (int y = 0; y < labels.height; ++y) {
        int32_t* row = labels.row(y);
        for (int32_t i = all.first_of_row[y]; i < all.first_of_row[y + 1]; ++i) {
            const Run run = all.runs[i];
            if (region[i] == i) {
                const bool stands = i == 0 || std::size_t(value[i]) >= min_pixels;
                value[i] = stands ? count++ : run.start > 0 ? value[region[i - 1]] : labels.row(y - 1)[0];
            }
            const int32_t label = value[region[i]];
            int x = run.start;
            for (; x < run.end && x + 2 * kBurst <= labels.width; x += 2 * kBurst)
                std::fill_n(row + x, 2 * kBurst, label);
            for (; x < run.end; ++x) row[x] = label;
        }
    }
    return count;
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
