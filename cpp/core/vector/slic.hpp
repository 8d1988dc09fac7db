// SLIC superpixels (Achanta et al., 2012) with 16-bit Manhattan distances. The centres settle on a changing
// sample of the rows; only the last round visits every pixel.
#pragma once

#include "core/regions.hpp"
#include "core/vector/lab.hpp"

namespace fastfruit::FASTFRUIT_TARGET {

constexpr float kLabSteps = 16;  // in one Lab unit
constexpr int kSlicRounds = 6;
constexpr int kRowSlack = 16;                          // the widest target's batch
constexpr int16_t kFar = 32767, kMostSpatial = 11000;  // the sum of two of the latter and any colour's distance fits

struct SlicCenter {
    int x, y;
    int16_t l, a, b;
};

class Slic {
public:
    Slic(Image<const uint8_t> bgr, int segments, float compactness)
        : width_(bgr.width),
          height_(bgr.height),
          stride_(padded<Shorts>(width_) + kRowSlack),
          planes_(new int16_t[kPlanes * stride_ * height_]) {
        convert(bgr);
        const double spacing = std::sqrt(double(width_) * height_ / segments);
        rows_ = std::clamp(int(std::lround(height_ / spacing)), 1, std::min(height_, segments));
        columns_ = std::clamp(int(std::lround(double(segments) / rows_)), 1, width_);
        reach_x_ = (width_ + columns_ - 1) / columns_, reach_y_ = (height_ + rows_ - 1) / rows_;
        const int reach = std::max(reach_x_, reach_y_);
        for (int offset = -reach; offset <= reach + kRowSlack; ++offset) {
            const double cost = std::abs(offset) * kLabSteps * compactness / spacing;
            cost_y_.push_back(int16_t(std::min<double>(cost, kMostSpatial)));
        }
        cost_x_.assign(cost_y_.begin() + reach - reach_x_, cost_y_.end());
        cost_y_.erase(cost_y_.begin(), cost_y_.begin() + reach - reach_y_);
        for (int j = 0; j < rows_; ++j) {
            for (int i = 0; i < columns_; ++i) {
                const int x = int((i + 0.5) * width_ / columns_), y = int((j + 0.5) * height_ / rows_);
                centers_.push_back({x, y, plane(kL, y)[x], plane(kA, y)[x], plane(kB, y)[x]});
            }
        }
    }

    int segment(Image<int32_t> labels) {
        const int step = std::max(1, reach_y_ / 4);
        for (int round = 0; round < kSlicRounds; ++round) {
            const int first = round * (step / 2 + 1) % step;
            assign(first, step);
            move_centers(first, step, round);
        }
        assign(0, 1);
        std::vector<LabColor> colors;
        for (const SlicCenter& c : centers_) colors.push_back({c.l, c.a, c.b});
        return label_regions(runs(), colors, std::size_t(width_) * height_ / centers_.size() / 5, labels);
    }

private:
    enum Plane { kL, kA, kB, kDistance, kOwner, kPlanes };

    int16_t* plane(Plane which, int y) const { return planes_.get() + (std::size_t(y) * kPlanes + which) * stride_; }

    void convert(Image<const uint8_t> bgr) {
        std::vector<float> linear(3 * stride_);
        std::vector<int32_t> lab(3 * stride_);
        for (int y = 0; y < height_; ++y) {
            linearize(bgr.row(y), width_, &linear[0], &linear[stride_], &linear[2 * stride_]);
            for (int x = 0; x < width_; x += Floats::size) {
                const auto load = [&](int channel) { return Floats::load_unaligned(&linear[channel * stride_ + x]); };
                const Lab color = to_lab(load(0), load(1), load(2));
                xsimd::to_int(color.l * kLabSteps).store_unaligned(&lab[x]);
                xsimd::to_int(color.a * kLabSteps).store_unaligned(&lab[stride_ + x]);
                xsimd::to_int(color.b * kLabSteps).store_unaligned(&lab[2 * stride_ + x]);
            }
            std::copy(lab.begin(), lab.end(), plane(kL, y));
        }
    }

    // Each centre claims the pixels of its window that it is nearest to. A pixel out of every window stays with 0.
    void assign(int first, int step) {
        int cleared = first;
        const auto clear_until = [&](int end) {
            for (; cleared < end; cleared += step) {
                std::fill_n(plane(kDistance, cleared), stride_, kFar);
                std::fill_n(plane(kOwner, cleared), stride_, int16_t(0));
            }
        };
        for (std::size_t k = 0; k < centers_.size(); ++k) {
            const SlicCenter c = centers_[k];
            const int x0 = std::max(c.x - reach_x_, 0), x1 = std::min(c.x + reach_x_ + 1, width_);
            const int top = std::max(c.y - reach_y_, first), y1 = std::min(c.y + reach_y_ + 1, height_);
            clear_until(y1);
            const int y0 = top + (step - (top - first) % step) % step;
            const Shorts l(c.l), a(c.a), b(c.b), owner{int16_t(k)};
            const std::size_t stride = stride_;
            const int16_t* cost_y = cost_y_.data() + reach_y_;
            // Whole multiples of the slack, so that every target has the same window.
            for (int x = x0; x < x0 + (x1 - x0 + kRowSlack - 1) / kRowSlack * kRowSlack; x += Shorts::size) {
                const Shorts across = Shorts::load_unaligned(&cost_x_[x - c.x + reach_x_]);
                int16_t* at = plane(kL, 0) + x;
                for (int y = y0; y < y1; y += step) {
                    int16_t* row = at + y * kPlanes * stride;
                    const auto load = [&](Plane which) { return Shorts::load_unaligned(row + which * stride); };
                    const Shorts distance = xsimd::abs(load(kL) - l) + xsimd::abs(load(kA) - a) +
                                            xsimd::abs(load(kB) - b) + across + Shorts(cost_y[y - c.y]);
                    const Shorts best = load(kDistance);
                    xsimd::select(distance < best, owner, load(kOwner)).store_unaligned(row + kOwner * stride);
                    xsimd::min(distance, best).store_unaligned(row + kDistance * stride);
                }
            }
        }
        clear_until(height_);
    }

    void move_centers(int first, int step, int round) {
        struct Sums {
            int64_t x, y, l, a, b, count;
        };
        std::vector<Sums> sums(centers_.size());
        const int step_x = std::max(1, reach_x_ / 6);
        for (int y = first; y < height_; y += step) {
            const int16_t *l = plane(kL, y), *a = plane(kA, y), *b = plane(kB, y), *owner = plane(kOwner, y);
            for (int x = (round + y / step) % step_x; x < width_; x += step_x) {
                Sums& s = sums[uint16_t(owner[x])];
                s.x += x, s.y += y, s.l += l[x], s.a += a[x], s.b += b[x], ++s.count;
            }
        }
        for (std::size_t k = 0; k < centers_.size(); ++k) {
            const Sums& s = sums[k];
            if (s.count == 0) continue;
            const double share = 1.0 / s.count;
            centers_[k] = {int(s.x * share + 0.5), int(s.y * share + 0.5), int16_t(s.l * share), int16_t(s.a * share),
                           int16_t(s.b * share)};
        }
    }

    Runs runs() const {
        Runs runs;
        for (int y = 0; y < height_; ++y) {
            const int16_t* owner = plane(kOwner, y);
            runs.first_of_row.push_back(int32_t(runs.runs.size()));
            int start = 0;
            for (int x = 0; x < width_ - 1; x += Bytes::size / 2) {
                // Comparing as bytes gives two bits a pixel, which every target extracts in one step.
                const auto differs = Shorts::load_unaligned(owner + x) != Shorts::load_unaligned(owner + x + 1);
                const auto bytes = xsimd::bitwise_cast<uint8_t>(xsimd::bitwise_cast(differs));
                for (uint64_t bits = (bytes != Bytes(0)).mask() & 0x55555555u; bits; bits &= bits - 1) {
                    const int end = x + lowest_bit(bits) / 2 + 1;
                    if (end >= width_) break;
                    runs.runs.push_back({start, end, owner[start]});
                    start = end;
                }
            }
            runs.runs.push_back({start, width_, owner[start]});
        }
        runs.first_of_row.push_back(int32_t(runs.runs.size()));
        return runs;
    }

    int width_, height_;
    std::size_t stride_;
    std::unique_ptr<int16_t[]> planes_;  // the planes' rows alternate, so that a window stays in the cache
    int rows_, columns_, reach_x_, reach_y_;
    std::vector<int16_t> cost_x_, cost_y_;  // by offset from a centre, starting at minus the reach
    std::vector<SlicCenter> centers_;
};

inline int slic(Image<const uint8_t> bgr, int segments, float compactness, Image<int32_t> labels) {
    return bgr.width && bgr.height ? Slic(bgr, segments, compactness).segment(labels) : 0;
}

}  // namespace fastfruit::FASTFRUIT_TARGET
