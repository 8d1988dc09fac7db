#include "core/circles.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace fastfruit {
namespace {

constexpr float kOnCircle = 0.09f;                   // of the radius: how far a rim may stray
constexpr float kAlongCircle = 0.3f;                 // the sine of the angle at which a rim may cross the circle
constexpr float kEndless = 1e6f;                     // the reach of a ray that leaves the image or never stops
constexpr float kSmallestBumpPx = 6;                 // a radius: in fewer pixels, any speck of depth noise is round
constexpr float kLeastRim = 0.21f, kSureRim = 0.4f;  // for the better of a vortex's circles, and for the other
constexpr float kSameCircle = 0.2f;                  // of the radius
constexpr float kOnSphere = 0.07f;                   // of the radius: a good sphere's mean error
constexpr float kTau = 6.2831853f;

using Reach = std::array<float, kRays>;

// Walks each ray until `stop(pixel, step)` gives its reach, or the picture ends. `start()` makes a ray's `stop`.
template <class T, class Start>
Reach cast_rays(Image<const T> image, Point seed, Stretch stretch, float longest, Start start) {
    Reach reach;
    for (int ray = 0; ray < kRays; ++ray) {
        const Point d = stretch(ray_directions()[ray]);
        auto stop = start();
        reach[ray] = kEndless;
        for (int step = 1; step <= longest; ++step) {
            const float x = seed.x + step * d.x + 0.5f, y = seed.y + step * d.y + 0.5f;
            if (!(x >= 0 && y >= 0 && x < image.width && y < image.height)) break;
            if (stop(image.row(int(y))[int(x)], step, reach[ray])) break;
        }
    }
    return reach;
}

template <class T>
Reach reach_in_region(Image<const T> regions, Point seed, Stretch stretch, float longest) {
    const T own = regions.row(int(seed.y))[int(seed.x)];
    return cast_rays(regions, seed, stretch, longest, [=] {
        return [=](T label, int step, float& reach) { return label != own && (reach = step - 0.5f, true); };
    });
}

// A bump ends at a step, at a long hole, a fruit's depth behind its top, or in the crease before the next one.
Reach reach_on_bump(Image<const float> depth, Point seed, Stretch stretch, float longest, float fruit) {
    const float top = depth.row(int(seed.y))[int(seed.x)];
    return cast_rays(depth, seed, stretch, longest, [=] {
        return
            [=, last = top, deepest = top, last_step = 0, deepest_step = 0](float z, int step, float& reach) mutable {
                const bool ends = z == 0 ? step - last_step > 0.2f * longest
                                         : z > last + 0.4f * fruit || z < last - 0.15f * fruit || z > top + fruit;
                if (ends) return reach = last_step + 0.5f, true;
                if (z == 0) return false;
                if (z < deepest - 0.1f * fruit && deepest > top + 0.15f * fruit)
                    return reach = float(deepest_step), true;
                last = z, last_step = step;
                if (z > deepest) deepest = z, deepest_step = step;
                return false;
            };
    });
}

// The rays' ends about their seed, with the direction and the length of the edge at each.
struct Edge {
    Reach x, y, along_x, along_y, length;

    explicit Edge(const Reach& reach) {
        for (int i = 0; i < kRays; ++i)
            x[i] = reach[i] * ray_directions()[i].x, y[i] = reach[i] * ray_directions()[i].y;
        for (int i = 0; i < kRays; ++i) {
            const int before = (i + kRays - 2) % kRays, after = (i + 2) % kRays;
            const float dx = x[after] - x[before], dy = y[after] - y[before],
                        span = std::sqrt(dx * dx + dy * dy) + 1e-6f;
            along_x[i] = dx / span, along_y[i] = dy / span, length[i] = span / 4;
        }
    }

    // An end counts if the edge lies on the circle there and runs along it; a box's side only touches it.
    float rim_share(Circle c) const {
        const float per_tolerance = 1 / (kOnCircle * c.radius + 0.5f), crossing = kAlongCircle * c.radius + 0.7f;
        const float per_length = 4096 / (kTau * c.radius), most = 2 * kTau * c.radius / kRays;
        int covered = 0;  // integers, so that the sum may run in vectors
        for (int i = 0; i < kRays; ++i) {
            const float dx = x[i] - c.x, dy = y[i] - c.y,
                        off = (std::sqrt(dx * dx + dy * dy) - c.radius) * per_tolerance;
            const bool follows = (off * off < 1) & (std::abs(dx * along_x[i] + dy * along_y[i]) < crossing);
            const float weight = follows ? 1 - 0.4f * off * off : 0;
            covered += int(std::min(length[i], most) * weight * per_length);
        }
        return std::min(covered / 4096.f, 1.f);
    }

    // The circle through three ends. Its radius is 0 unless the edge runs along it at two of them.
    Circle through(int a, int b, int c) const {
        const float bx = x[b] - x[a], by = y[b] - y[a], cx = x[c] - x[a], cy = y[c] - y[a];
        const float twice_area = bx * cy - by * cx, b2 = bx * bx + by * by, c2 = cx * cx + cy * cy;
        if (twice_area < 0.5f) return {0, 0, 0};
        const float half = 0.5f / twice_area, dx = (cy * b2 - by * c2) * half, dy = (bx * c2 - cx * b2) * half;
        const Circle circle{x[a] + dx, y[a] + dy, std::sqrt(dx * dx + dy * dy)};
        int along = 0;
        for (int i : {a, b, c})
            along += std::abs((x[i] - circle.x) * along_x[i] + (y[i] - circle.y) * along_y[i]) <
                     kAlongCircle * circle.radius + 0.7f;
        return along >= 2 ? circle : Circle{0, 0, 0};
    }
};

// The paper takes the longest ray, which leaks. This takes the circle through three ends that most others follow.
// Its centre is given about the seed.
CircleFit fit_circle(const Reach& reach, float smallest, float largest) {
    const Edge edge(reach);
    CircleFit best{};
    for (int gap : {kRays / 3, kRays / 5, kRays / 8}) {
        for (int a = 0; a < kRays; a += 2) {
            const Circle c = edge.through(a, (a + gap) % kRays, (a + 2 * gap) % kRays);
            if (!(c.radius > 0 && c.radius >= smallest && c.radius <= largest &&
                  c.x * c.x + c.y * c.y < c.radius * c.radius))
                continue;
            const float rim = edge.rim_share(c);
            if (rim > best.rim) best = {c, rim};
        }
    }
    return best;
}

// Three ends place a circle roughly. This takes the one through all that follow it, if its rim is hardly worse.
CircleFit refitted(const Edge& edge, CircleFit fit) {
    for (int round = 0; round < 2; ++round) {
        const Circle c = fit.circle;
        CircleSums sums;
        int count = 0;
        for (int i = 0; i < kRays; ++i) {
            const float dx = edge.x[i] - c.x, dy = edge.y[i] - c.y;
            if (std::abs(std::hypot(dx, dy) - c.radius) < kOnCircle * c.radius + 0.5f &&
                std::abs(dx * edge.along_x[i] + dy * edge.along_y[i]) < kAlongCircle * c.radius + 0.7f)
                sums.add(edge.x[i], edge.y[i]), ++count;
        }
        if (count < 8) break;
        const Circle better = sums.circle();
        if (!(std::abs(better.radius - c.radius) < 0.2f * c.radius)) break;
        if (const float rim = edge.rim_share(better); rim >= 0.9f * fit.rim) fit = {better, rim};
    }
    return fit;
}

// The circle of the seed's colour. A vortex in smeared depth often lies near the rim, from where rays miss most of it;
// then they are cast again, from the middle of their ends.
CircleFit fit_cluster(Image<const int32_t> clusters, const Reach& by_depth, Point seed, Stretch stretch, float smallest,
                      float largest) {
    Reach reach = reach_in_region(clusters, seed, stretch, 1.25f * largest);
    Point middle{0, 0};
    int ended = 0;
    for (int i = 0; i < kRays; ++i) {
        const float step = std::min(reach[i], largest) * 2 / kRays;
        middle.x += step * ray_directions()[i].x, middle.y += step * ray_directions()[i].y;
        ended += reach[i] < by_depth[i];
        reach[i] = std::min(reach[i], by_depth[i]);
    }
    const CircleFit first = fit_circle(reach, smallest, largest);
    const Point offset = stretch(middle), moved{seed.x + offset.x, seed.y + offset.y};
    if (ended < kRays / 2 || first.rim > 0.7f || !clusters.holds(int(moved.x), int(moved.y)) || moved.x < 0 ||
        moved.y < 0)
        return first;
    CircleFit second = fit_circle(reach_in_region(clusters, moved, stretch, 1.25f * largest), smallest, largest);
    second.circle.x += middle.x, second.circle.y += middle.y;
    return second.rim > first.rim ? second : first;
}

// A cluster's edge is that of its superpixels, and may follow glare. This moves a circle about the seed onto the
// strongest steps of colour near it.
CircleFit snapped(Image<const uint8_t> bgr, Circle c, Point seed, Stretch stretch, float smallest, float largest) {
    const Point offset = stretch({c.x, c.y});
    Reach reach;
    for (int ray = 0; ray < kRays; ++ray) {
        const Point d = stretch(ray_directions()[ray]);
        const uint8_t *before = nullptr, *last = nullptr;
        int strongest = 0;
        reach[ray] = kEndless;
        for (int step = int(0.4f * c.radius); step <= 1.6f * c.radius; ++step) {
            const float x = seed.x + offset.x + step * d.x + 0.5f, y = seed.y + offset.y + step * d.y + 0.5f;
            if (!(x >= 0 && y >= 0 && x < bgr.width && y < bgr.height)) break;
            const uint8_t* now = bgr.row(int(y)) + 3 * int(x);
            if (before) {
                const int blue = now[0] - before[0], green = now[1] - before[1], red = now[2] - before[2];
                const int size = std::abs(green) + std::abs(red - green) + std::abs(blue - green);
                if (size > strongest) strongest = size, reach[ray] = step - 1.f;
            }
            before = last, last = now;
        }
    }
    CircleFit fit = fit_circle(reach, smallest, largest);
    fit.circle.x += c.x, fit.circle.y += c.y;
    return fit;
}

// Fits a quadric to the depth that the rays crossed inside the circle. A fruit curves every way; a leaf or a can, one.
void measure_curvature(Image<const float> depth, const Reach& reach, Point seed, Stretch stretch, float focal,
                       BumpFit& fit) {
    const Circle c = fit.circle;
    const float radius = c.radius * fit.top / focal, off_x = -c.x, off_y = -c.y;
    using Terms = Eigen::Vector<double, 6>;
    Eigen::Matrix<double, 6, 6> normal = Terms::Constant(1e-6).asDiagonal();
    Terms moments = Terms::Zero();
    double squares = 0;
    for (int ray = 0; ray < kRays; ray += 2) {
        const Point d = ray_directions()[ray];
        const float ahead = -(off_x * d.x + off_y * d.y);
        const float to_circle =
            ahead + std::sqrt(std::max(ahead * ahead + c.radius * c.radius - off_x * off_x - off_y * off_y, 0.f));
        for (float share : {0.2f, 0.45f, 0.65f, 0.8f}) {
            const float step = share * std::min(reach[ray], to_circle);
            const Point offset = stretch({step * d.x, step * d.y});
            const int x = int(seed.x + offset.x + 0.5f), y = int(seed.y + offset.y + 0.5f);
            if (!depth.holds(x, y) || depth.row(y)[x] == 0) continue;
            const double u = (step * d.x - c.x) / c.radius, v = (step * d.y - c.y) / c.radius;
            const Terms terms(1, u, v, u * u, u * v, v * v);
            const double z = (depth.row(y)[x] - fit.top) / radius;
            normal.noalias() += terms * terms.transpose();
            moments += z * terms, squares += z * z;
        }
    }
    if (normal(0, 0) < 30) return;
    const Terms w = normal.llt().solve(moments);
    fit.roughness = float(std::sqrt(std::max(squares - w.dot(moments), 0.0) / normal(0, 0)));
    const double mean = w[3] + w[5], gap = std::hypot(w[3] - w[5], w[4]);
    fit.least_curvature = float(mean - gap), fit.most_curvature = float(mean + gap);
}

// The sphere through the depth that the rays crossed, as a circle about the seed. It needs no rim, and so finds a fruit
// that is mostly hidden. Its radius is 0 where there is none.
Circle fit_sphere(Image<const float> depth, const Reach& reach, Point seed, Stretch stretch, float focal, float longest,
                  BumpFit& fit) {
    std::array<Eigen::Vector4d, kRays / 2 * 4> points;  // 1, then x, y and z in the seed's own frame, in pixels
    int count = 0;
    const float px_per_m = focal / fit.top;
    for (int ray = 0; ray < kRays; ray += 2) {
        const Point d = ray_directions()[ray];
        for (float share : {0.3f, 0.55f, 0.75f, 0.9f}) {
            const float step = share * std::min(reach[ray], longest);
            const Point offset = stretch({step * d.x, step * d.y});
            const int x = int(seed.x + offset.x + 0.5f), y = int(seed.y + offset.y + 0.5f);
            if (!depth.holds(x, y) || depth.row(y)[x] == 0) continue;
            const float z = depth.row(y)[x];
            points[count++] = {1, step * d.x * z / fit.top, step * d.y * z / fit.top, (z - fit.top) * px_per_m};
        }
    }
    if (count < 30) return {0, 0, 0};
    // Solved for z, where the noise is: z = w · (1, x, y, x² + y² + z²). The second pass plays outliers down.
    Eigen::Vector4d w = Eigen::Vector4d::Zero();
    double error = 0;
    const auto terms = [](Eigen::Vector4d p) { return Eigen::Vector4d(1, p[1], p[2], p.tail<3>().squaredNorm()); };
    for (int pass = 0; pass < 2; ++pass) {
        Eigen::Matrix4d normal = 1e-6 * Eigen::Matrix4d::Identity();
        Eigen::Vector4d moments = Eigen::Vector4d::Zero();
        for (int i = 0; i < count; ++i) {
            const Eigen::Vector4d t = terms(points[i]);
            const double off = pass ? (points[i][3] - w.dot(t)) / (1.5 * error + 1e-6) : 0,
                         weight = 1 / (1 + off * off);
            normal.noalias() += weight * t * t.transpose();
            moments += weight * points[i][3] * t;
        }
        w = normal.llt().solve(moments), error = 0;
        for (int i = 0; i < count; ++i) error += std::abs(points[i][3] - w.dot(terms(points[i]))) / count;
    }
    const Eigen::Vector3d center = Eigen::Vector3d(-w[1], -w[2], 1) / (2 * w[3]);
    const double radius2 = center.squaredNorm() - w[0] / w[3];
    if (!(w[3] > 1e-4 && radius2 > 0)) return {0, 0, 0};
    fit.sphere_radius = float(std::sqrt(radius2)) / px_per_m, fit.sphere_error = float(error) / px_per_m;
    const float shrink = float(focal / (focal + center.z()));
    return {float(center.x()) * shrink, float(center.y()) * shrink, float(std::sqrt(radius2)) * shrink};
}

}  // namespace

const std::array<Point, kRays>& ray_directions() {
    static const auto directions = [] {
        std::array<Point, kRays> all;
        for (int i = 0; i < kRays; ++i)
            all[i] = {float(std::cos(2 * kPi * i / kRays)), float(std::sin(2 * kPi * i / kRays))};
        return all;
    }();
    return directions;
}

Stretch::Stretch(Lens lens, Point at) : away_{(at.x - lens.cx) / lens.focal, (at.y - lens.cy) / lens.focal} {
    factor = std::sqrt(1 + away_.x * away_.x + away_.y * away_.y);
    gain_ = 1 / (1 + factor);
}

CircleFit fit_region(Image<const uint8_t> mask, Circle seed) {
    const float longest = 4 * seed.radius;
    const Reach reach = reach_in_region(mask, {seed.x, seed.y}, {}, longest);
    CircleFit fit = fit_circle(reach, 0.9f * seed.radius, 2.3f * seed.radius);
    if (fit.rim == 0) return {seed, 0};
    fit = refitted(Edge(reach), fit);
    fit.circle.x += seed.x, fit.circle.y += seed.y;
    const auto in_picture = [&](Circle c, int ray, float radius) {
        const Point d = ray_directions()[ray];
        return mask.holds(int(std::floor(c.x + radius * d.x)), int(std::floor(c.y + radius * d.y)));
    };
    const auto runs_on = [&](int ray) { return reach[ray] == kEndless && in_picture(seed, ray, longest + 1); };
    int shown = 0;
    for (int ray = 0; ray < kRays; ++ray) {
        if (ray < kRays / 2 && runs_on(ray) && runs_on(ray + kRays / 2)) return {fit.circle, 0};  // a trunk or a tape
        shown += in_picture(fit.circle, ray, fit.circle.radius);
    }
    // The image's border hides a rim without speaking against it.
    return {fit.circle, std::min(fit.rim * kRays / std::max(shown, kRays * 2 / 3), 1.f)};
}

void fit_bump(Image<const float> depth, Image<const uint8_t> bgr, Image<const int32_t> clusters, Circle vortex,
              Lens lens, float min_radius, float max_radius, std::vector<BumpFit>& fits) {
    const Point seed{vortex.x, vortex.y};
    const float top = depth.row(int(seed.y))[int(seed.x)];
    const Stretch stretch(lens, seed);
    const float focal = lens.focal * stretch.factor;
    const float smallest = std::max(min_radius * focal / top, kSmallestBumpPx), largest = max_radius * focal / top;
    // Sharp depth bounds a fruit by itself, even across a blush. Smeared depth needs the colour's edge.
    const Reach by_depth = reach_on_bump(depth, seed, stretch, 1.25f * largest, 1.5f * max_radius);
    const CircleFit plain = fit_circle(by_depth, smallest, largest);
    const CircleFit colored = fit_cluster(clusters, by_depth, seed, stretch, smallest, largest);
    BumpFit shared{};
    shared.depth_rim = plain.rim, shared.color_rim = colored.rim, shared.top = top, shared.vortex = vortex.radius;
    const Circle sphere = fit_sphere(depth, by_depth, seed, stretch, focal, largest, shared);

    const auto apart = [](Circle a, Circle b) {
        return (std::hypot(a.x - b.x, a.y - b.y) + std::abs(a.radius - b.radius)) / a.radius;
    };
    std::vector<Circle> added;
    const auto add = [&](CircleFit own) {
        const Circle c = own.circle;
        if (std::any_of(added.begin(), added.end(), [&](Circle other) { return apart(c, other) < kSameCircle; }))
            return;
        added.push_back(c);
        BumpFit fit = shared;
        fit.circle = c, fit.rim = own.rim;
        fit.sphere_offset = apart(c, sphere), fit.vortex_offset = std::hypot(c.x, c.y) / c.radius;
        measure_curvature(depth, by_depth, seed, stretch, focal, fit);
        const Point offset = stretch({c.x, c.y});
        fit.circle.x = seed.x + offset.x, fit.circle.y = seed.y + offset.y;
        fits.push_back(fit);
    };
    const auto [worse, better] = std::minmax(plain, colored, [](auto& a, auto& b) { return a.rim < b.rim; });
    if (better.rim >= kLeastRim) {
        const CircleFit sharp = snapped(bgr, better.circle, seed, stretch, smallest, largest);
        shared.edge_rim = sharp.rim;
        if (sharp.rim >= std::max(kSureRim, 0.7f * better.rim)) add(sharp);
        add(better);
    }
    if (worse.rim >= kSureRim) add(worse);
    if (sphere.radius >= smallest && sphere.radius <= largest &&
        shared.sphere_error < kOnSphere * shared.sphere_radius && std::hypot(sphere.x, sphere.y) < sphere.radius)
        add({sphere, Edge(by_depth).rim_share(sphere)});
}

std::vector<int32_t> distinct_circles(const Circle* circles, int count) {
    std::vector<int32_t> kept;
    for (int i = 0; i < count; ++i) {
        const auto repeats = [&](int32_t j) {
            const float dx = circles[i].x - circles[j].x, dy = circles[i].y - circles[j].y;
            const float near = 0.75f * std::max(circles[i].radius, circles[j].radius);
            return dx * dx + dy * dy < near * near;
        };
        if (std::none_of(kept.begin(), kept.end(), repeats)) kept.push_back(i);
    }
    return kept;
}

}  // namespace fastfruit
