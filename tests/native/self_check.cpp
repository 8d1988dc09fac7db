// Runs the core on seeded inputs and prints a digest of each kernel's results. Every target must print the same,
// and the x86 targets are held to the NumPy references by the Python tests.
#include <cmath>
#include <cstdio>
#include <random>

#include "core/approach.hpp"
#include "core/completion.hpp"
#include "core/crops.hpp"
#include "core/discs.hpp"
#include "core/dispatch.hpp"
#include "core/render.hpp"
#include "core/skin.hpp"
#include "core/sphere.hpp"

using namespace fastfruit;

namespace {

std::mt19937 random_bits(1);

int below(int limit) { return int(random_bits() % limit); }

struct Digest {
    const char* name;
    uint64_t value = 1469598103934665603u;

    template <class Values>
    void add(const Values& values) {
        for (auto item : values) value = (value ^ uint64_t(item)) * 1099511628211u;
    }
    ~Digest() { std::printf("%s %016llx\n", name, static_cast<unsigned long long>(value)); }
};

void check_rough_sets() {
    Digest digest{"approximate"};
    for (int round = 0; round < 600; ++round) {
        const int width = below(90), height = below(12), density = 1 + below(20);
        std::vector<uint8_t> mask(width * height), out(mask.size());
        for (auto& pixel : mask) pixel = (below(density) == 0) == (round % 2) ? 1 + below(255) : 0;
        kernels().approximate({mask.data(), width, height, width}, 1 + 2 * below(5), Approximation(round % 3),
                              {out.data(), width, height, width});
        digest.add(out);
    }
}

void check_kmeans() {
    Digest digest{"lab_kmeans"};
    for (int round = 0; round < 200; ++round) {
        const int width = below(50), height = below(30);
        std::vector<uint8_t> bgr(3 * width * height), labels(width * height);
        for (auto& value : bgr) value = below(256);
        Point centers[kMaxClusters];
        kernels().lab_kmeans({bgr.data(), width, height, 3 * width}, 1 + below(kMaxClusters), labels.data(), centers);
        digest.add(labels);
        const std::vector<float> features(bgr.begin(), bgr.end());
        kernels().float_patch_kmeans({features.data(), width, height, 3 * width}, 3, 2, 3,
                                     {labels.data(), width, height, width});
        digest.add(labels);
    }
}

void check_outlines() {
    Digest digest{"outlines"};
    std::vector<uint8_t> bgr(3 * 120 * 90);
    for (auto& value : bgr) value = below(256);
    const std::vector<uint16_t> depth(120 * 90, 1000);
    for (int round = 0; round < 400; ++round) {
        std::vector<float> logits(40 * 40);
        const float radius = below(30);
        for (int i = 0; i < 1600; ++i) logits[i] = radius - std::hypot(i % 40 - 20.f, i / 40 - 20.f) + below(5) - 2;
        const Window window{{below(200) - 80.f, below(160) - 60.f}, 0.1f + below(40) / 10.f};
        std::vector<uint8_t> pixels;
        Point outline[kRays], rays[kRays];
        const Image<const float> plane{logits.data(), 40, 40, 40};
        const Box box = outline_fruit({bgr.data(), 120, 90, 360}, plane, plane, window, round % 2, outline, pixels);
        for (int i = 0; i < kRays; ++i) rays[i] = {(outline[i].x - 60) / 300, (outline[i].y - 45) / 300};
        const Silhouette fruit{outline, rays, kRays, {box, pixels.data()}};
        const Range range = measure_range<uint16_t>({depth.data(), 120, 90, 120}, fruit, fit_cone(fruit));
        complete_outline<uint16_t>({depth.data(), 120, 90, 120}, {300, 60, 45}, fruit.visible, fit_cone(fruit),
                                   range.distance, outline);
        digest.add(std::vector<int>{int(outline[0].x), int(outline[20].y)});
        const Projection lens{300, 300, 60, 45, round % 3 * 0.1f, 0, 0, 0, 0, 0, 0, 0, 1};
        const Target target{below(100) / 1000.f, below(100) / 1000.f, 0.05f + below(100) / 100.f, 0.03f, 0.03f};
        const Image<const uint16_t> depths{depth.data(), 120, 90, 120};
        const Eigen::Isometry3f here = Eigen::Isometry3f::Identity(), aside(Eigen::Translation3f(0.05f, 0, 0));
        const Surroundings around{{{depths, {}, 0.001f, 0.06f, shadow_side(depths), here, Vector::Zero()},
                                   {depths, {}, 0.001f, 0.06f, {0, -1}, aside, -aside.translation()}},
                                  lens,
                                  {{0.1f, 0, 0.5f, 0.03f}},
                                  here,
                                  {Vector::Constant(-1), Vector::Constant(1)}};
        const Approach approach = find_approach(around, target, -1, fruit.visible, {0.04f, 0.1f, round % 4, 0.01f});
        const Skin skin = skin_color({bgr.data(), 120, 90, 360}, fruit.visible);
        digest.add(std::vector<int>{skin.blush >= 0 ? int(100 * skin.blush) : -1});
        digest.add(std::vector<int>{int(approach.passage), int(1000 * approach.clearance)});
        std::vector<uint32_t> crop(40 * 40);
        take_crop({bgr.data(), 120, 90, 360}, window, 40, crop.data());
        digest.add(crop), digest.add(pixels);
        digest.add(std::vector<int>{box.x0, box.y0, int(range.distance), int(range.probes)});
    }
}

void check_color_kernels() {
    Digest superpixels{"slic"}, patches{"patch_kmeans"}, cone{"gray_cone"};
    for (int round = 0; round < 300; ++round) {
        const int width = below(100), height = below(60), side = 1 + 2 * below(3), count = 1 + below(4),
                  grain = 1 + below(9);
        std::vector<uint8_t> bgr(3 * width * height), first(width * height), second(first.size());
        for (std::size_t i = 0; i < bgr.size(); ++i) bgr[i] = i < 3 || below(grain) == 0 ? below(256) : bgr[i - 3];
        const Image<const uint8_t> picture{bgr.data(), width, height, 3 * width};
        std::vector<int32_t> labels(first.size());
        const int segments = round % 9 ? 1 + below(80) : kMaxSegments;
        kernels().slic(picture, segments, below(500), {labels.data(), width, height, width});
        superpixels.add(labels);
        kernels().byte_patch_kmeans(picture, 3, count, side, {first.data(), width, height, width});
        patches.add(first);
        kernels().gray_cone(picture, {0, 0.5f, 1, 0.1f}, {first.data(), width, height, width},
                            {second.data(), width, height, width});
        cone.add(first), cone.add(second);
        std::vector<uint8_t> colors(bgr.size());
        kernels().cone_colors(picture, {0, 0.5f, 1, 0.1f}, {colors.data(), width, height, 3 * width},
                              {second.data(), width, height, width});
        cone.add(colors);
    }
}

void check_bumps() {
    Digest curl{"vorticity"}, edges{"edge_field"}, discs{"circles"};
    for (int round = 0; round < 300; ++round) {
        const int width = 1 + below(70), height = 1 + below(50), x = below(width), y = below(height),
                  radius = 3 + below(25);
        std::vector<float> depth(width * height), out(depth.size());
        std::vector<uint8_t> mask(depth.size());
        for (int i = 0; i < width * height; ++i) {
            const int inside = radius * radius - (i % width - x) * (i % width - x) - (i / width - y) * (i / width - y);
            mask[i] = inside > 0;
            depth[i] = below(30) == 0 && i != y * width + x ? 0 : mask[i] ? 1 - std::sqrt(float(inside)) / 400 : 2;
        }
        const Image<const float> range{depth.data(), width, height, width};
        kernels().vorticity(range, 0.03f, {out.data(), width, height, width});
        for (float value : out) curl.add(std::array<int, 1>{int(value * 1000)});
        const std::vector<int32_t> clusters(mask.begin(), mask.end());
        const Image<const uint8_t> region{mask.data(), width, height, width};
        std::vector<float> sines(out.size());
        kernels().edge_field(region, 0, out.data(), sines.data());
        edges.add(out), edges.add(sines);
        const Lens lens{400, 20, 30};
        std::vector<BumpFit> bumps;
        std::vector<uint8_t> bgr(3 * mask.size());
        for (std::size_t i = 0; i < mask.size(); ++i) bgr[3 * i + 2] = mask[i] ? 200 : 0;
        fit_bump(range, {bgr.data(), width, height, 3 * width}, {clusters.data(), width, height, width},
                 {float(x), float(y), 1}, lens, 0.02f, 0.05f, bumps);
        const BumpFit bump = bumps.empty() ? BumpFit{{float(x), float(y), 0}} : bumps[0];
        const std::vector<Circle> circles{bump.circle, fit_region(region, {float(x), float(y), float(radius)}).circle};
        Point outline[kRays];
        std::vector<uint8_t> pixels;
        outline_bump(range, bump.top, lens, circles, 0, outline, pixels);
        outline_region(region, region, circles, 1, outline, pixels);
        discs.add(pixels);
    }
}

void check_registration() {
    Digest digest{"register_depth"};
    for (int round = 0; round < 200; ++round) {
        const int width = 1 + below(70), height = 1 + below(20), out_width = 1 + below(90), out_height = 1 + below(30);
        std::vector<uint16_t> depth(width * height), out(out_width * out_height);
        std::vector<float> xs(width), ys(height);
        for (auto& value : depth) value = below(5) ? below(65536) : 0;
        for (auto* rays : {&xs, &ys})
            for (auto& ray : *rays) ray = below(200) / 100.f - 1;
        const Reprojection how{{xs.data(), width, 1, width},
                               {ys.data(), 1, height, 1},
                               {1, 0, 0.01f, 15, 0, 1, 0, 0, -0.01f, 0, 1, -3},
                               float(below(20) - 10),
                               {40, 40, 45, 15, round % 2 * 0.1f, 0, 0, 0, 0, 0, 0, 0, 1.5f},
                               1 + below(5)};
        kernels().register_depth({depth.data(), width, height, width}, how,
                                 {out.data(), out_width, out_height, out_width});
        digest.add(out);
    }
}

void check_rasterizer() {
    Digest digest{"rasterize"};
    std::vector<Projected> points(60);
    std::vector<Face> faces(100);
    for (auto& point : points) point = {below(200) - 50.f, below(200) - 50.f, below(10) - 1.f};
    for (auto& face : faces) face = {{below(60), below(60), below(60)}};
    std::vector<int32_t> face_at(97 * 61);
    std::vector<float> nearness(face_at.size());
    rasterize(points.data(), faces.data(), 100, {face_at.data(), 97, 61, 97}, {nearness.data(), 97, 61, 97});
    digest.add(face_at);
}

}  // namespace

int main() {
    check_rough_sets();
    check_kmeans();
    check_outlines();
    check_color_kernels();
    check_bumps();
    check_registration();
    check_rasterizer();
}
