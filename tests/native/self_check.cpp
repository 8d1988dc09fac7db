// Runs the core on seeded inputs and prints a digest of each kernel's results. Every target must print the same,
// and the x86 targets are held to the NumPy references by the Python tests.
#include <cmath>
#include <cstdio>
#include <random>

#include "core/dispatch.hpp"
#include "core/render.hpp"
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
    }
}

void check_outlines() {
    Digest digest{"outlines"};
    const std::vector<Point> spokes{{1, 0}, {0.6f, 0.8f}, {-0.6f, 0.8f}, {-1, 0}, {-0.6f, -0.8f}, {0.6f, -0.8f}};
    const std::vector<uint16_t> depth(120 * 90, 1000);
    for (int round = 0; round < 400; ++round) {
        std::vector<float> logits(40 * 40);
        const float radius = below(30);
        for (int i = 0; i < 1600; ++i) logits[i] = radius - std::hypot(i % 40 - 20.f, i / 40 - 20.f) + below(5) - 2;
        const Window window{{below(200) - 80.f, below(160) - 60.f}, 0.1f + below(40) / 10.f};
        std::vector<uint8_t> pixels;
        const Box box = paint_visible({logits.data(), 40, 40, 40}, window, 120, 90, pixels);
        Point outline[6], rays[6];
        trace_outline({logits.data(), 40, 40, 40}, window, spokes, outline);
        for (int i = 0; i < 6; ++i) rays[i] = {(outline[i].x - 60) / 300, (outline[i].y - 45) / 300};
        const Silhouette fruit{outline, rays, 6, {box, pixels.data()}};
        const Range range = measure_range<uint16_t>({depth.data(), 120, 90, 120}, fruit, fit_cone(fruit));
        digest.add(pixels);
        digest.add(std::vector<int>{box.x0, box.y0, int(range.distance), int(range.probes)});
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
    check_rasterizer();
}
