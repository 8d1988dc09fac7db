#include "core/rim.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fastfruit {
namespace {

constexpr int kReach = 5, kPlaces = 2 * kReach + 1;  // steps to each side of the outline
constexpr float kFirstReach = 0.17f;                 // of the radius
constexpr float kFinestStep = 0.35f;                 // pixels
constexpr float kChromaWeight = 0.1f;                // cameras blur colour outwards, so brightness leads
constexpr float kNoise = 6;                          // grey levels: a weaker edge counts for less
constexpr float kPrior = 1.2f;                       // the network's error, in reaches
constexpr float kWholeWeight = 1.2f;                 // against a ray's own neighbourhood

using Profile = std::array<float, kPlaces>;

struct Color {
    float luma, blue, red;  // the last two are differences from the first
};

bool sample(Image<const uint8_t> bgr, Point p, Color& color) {
    if (!(p.x >= 0 && p.y >= 0 && p.x < bgr.width - 1 && p.y < bgr.height - 1)) return false;
    const int x = int(p.x), y = int(p.y), fx = int(64 * (p.x - x)), fy = int(64 * (p.y - y));
    const uint8_t *top = bgr.row(y) + 3 * x, *bottom = bgr.row(y + 1) + 3 * x;
    const int both = fx * fy, right = 64 * fx - both, below = 64 * fy - both, own = 4096 - both - right - below;
    const auto mix = [&](int c) {
        return (top[c] * own + top[c + 3] * right + bottom[c] * below + bottom[c + 3] * both) / 4096.f;
    };
    const float blue = mix(0), red = mix(2), luma = 0.114f * blue + 0.587f * mix(1) + 0.299f * red;
    color = {luma, blue - luma, red - luma};
    return true;
}

// The edge's strength at each place across the outline, scaled so that the strongest is near 1.
Profile edge_profile(Image<const uint8_t> bgr, const Rim& rim, int ray, float step) {
    Color colors[kPlaces + 2];
    for (int i = 0; i < kPlaces + 2; ++i)
        if (!sample(bgr, rim.at(ray, rim.radii[ray] + (i - kReach - 1) * step), colors[i])) return {};
    // A lens blurs light, not grey levels, which go as about its root. Judged by those, a bright fruit would grow.
    const float typical = (colors[0].luma + colors[kPlaces + 1].luma) / 2 + kNoise;
    Profile profile;
    for (int i = 0; i < kPlaces; ++i) {
        const float luma = colors[i + 2].luma - colors[i].luma, blue = colors[i + 2].blue - colors[i].blue,
                    red = colors[i + 2].red - colors[i].red;
        const float to_light = ((colors[i + 2].luma + colors[i].luma) / 2 + kNoise) / typical;
        profile[i] = to_light * std::sqrt(luma * luma + kChromaWeight * (blue * blue + red * red));
    }
    const float scale = 1 / (*std::max_element(profile.begin(), profile.end()) + kNoise);
    for (float& strength : profile) strength *= scale;
    return profile;
}

void snap_once(Image<const uint8_t> bgr, Rim& rim, float step) {
    std::array<Profile, kRays> profiles{};
    for (int ray = 0; ray < kRays; ++ray)
        if (rim.seen[ray]) profiles[ray] = edge_profile(bgr, rim, ray, step);
    // The whole rim votes, since the network errs more in size than in shape.
    Profile whole{};
    for (const Profile& profile : profiles)
        for (int i = 0; i < kPlaces; ++i) whole[i] += profile[i] * (kWholeWeight / kRays);
    for (int ray = 0; ray < kRays; ++ray) {
        // Neighbouring rays vote too: a fruit's edge goes on, and a leaf's behind it does not.
        const auto near = [&](int offset, int i) { return profiles[(ray + kRays + offset) % kRays][i]; };
        float total = 1e-3f, moment = 0;
        for (int i = 0; i < kPlaces; ++i) {
            const float off = float(i - kReach) / (kReach * kPrior);
            const float votes = rim.seen[ray] * whole[i] + 0.3f * near(0, i) + 0.23f * (near(-1, i) + near(1, i)) +
                                0.12f * (near(-2, i) + near(2, i));
            const float strength = votes / (1 + 0.5f * off * off), cube = strength * strength * strength;
            total += cube * cube, moment += cube * cube * (i - kReach);
        }
        rim.radii[ray] += step * moment / total;
    }
}

}  // namespace

void snap_to_edges(Image<const uint8_t> bgr, Rim& rim) {
    const float radius = std::accumulate(rim.radii.begin(), rim.radii.end(), 0.f) / kRays;
    float step = std::max(kFirstReach * radius / kReach, kFinestStep);
    snap_once(bgr, rim, step);
    // A large fruit's first steps are several pixels long.
    for (step /= 3; step > 2 * kFinestStep; step /= 3) snap_once(bgr, rim, step);
}

}  // namespace fastfruit
