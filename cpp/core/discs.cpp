#include "core/discs.hpp"

#include <algorithm>
#include <cmath>

#include "core/outline.hpp"

namespace fastfruit {
namespace {

constexpr float kRimFrom = 0.84f, kRimTo = 1.3f;  // of the radius: an edge in this band is the fruit's own

float rim_radius(Image<const uint8_t> inside, Circle c, Point direction) {
    bool was_inside = false;
    for (int step = int(kRimFrom * c.radius); step <= kRimTo * c.radius + 1; ++step) {
        const float x = c.x + step * direction.x + 0.5f, y = c.y + step * direction.y + 0.5f;
        if (!(x >= 0 && y >= 0 && x < inside.width && y < inside.height)) break;
        const bool is_inside = inside.row(int(y))[int(x)];
        if (was_inside && !is_inside) return step - 0.5f;
        was_inside |= is_inside;
    }
    return c.radius;
}

// Paints the pixels inside the outline that are `wanted`, except those that lie deeper in a neighbouring circle.
template <class T, class Wanted>
Box paint(Image<const T> image, Wanted wanted, const std::vector<Circle>& circles, int index, const Point* outline,
          std::vector<uint8_t>& pixels) {
    const Circle own = circles[index];
    const Spans spans(outline, image.width, image.height);
    const Box box = spans.box;
    std::vector<Circle> rivals;
    for (const Circle& other : circles) {
        const float dx = other.x - own.x, dy = other.y - own.y, apart = other.radius + own.radius;
        if (&other != &circles[index] && dx * dx + dy * dy < apart * apart) rivals.push_back(other);
    }
    const auto power = [](Circle c, int x, int y) {
        return (x - c.x) * (x - c.x) + (y - c.y) * (y - c.y) - c.radius * c.radius;
    };
    pixels.resize(pixels.size() + box.area());
    for (int y = box.y0; y < box.y1; ++y) {
        uint8_t* out = pixels.data() + pixels.size() - std::size_t(box.y1 - y) * box.width();
        const int x0 = spans.starts[y - box.y0], x1 = spans.ends[y - box.y0];
        const T* in = image.row(y) + box.x0;
        for (int x = x0; x < x1; ++x) out[x] = wanted(in[x]);
        for (const Circle rival : rivals)
            for (int x = x0; x < x1; ++x)
                out[x] &= power(rival, x + box.x0, y) >= std::min(0.f, power(own, x + box.x0, y));
    }
    return tighten_last_mask(box, pixels);
}

Point on_ray(Circle c, int ray, float radius) {
    return {c.x + radius * ray_directions()[ray].x, c.y + radius * ray_directions()[ray].y};
}

}  // namespace

Box outline_region(Image<const uint8_t> inside, Image<const uint8_t> allied, const std::vector<Circle>& circles,
                   int index, Point* outline, std::vector<uint8_t>& pixels) {
    float radii[kRays];
    for (int i = 0; i < kRays; ++i) radii[i] = rim_radius(inside, circles[index], ray_directions()[i]);
    for (int i = 0; i < kRays; ++i) {
        const auto [low, high] = std::minmax(radii[(i + kRays - 1) % kRays], radii[(i + 1) % kRays]);
        outline[i] = on_ray(circles[index], i, std::clamp(radii[i], low, high));  // the median of three
    }
    return paint(allied, [](uint8_t flag) { return flag != 0; }, circles, index, outline, pixels);
}

Box outline_bump(Image<const float> depth, float top, Lens lens, const std::vector<Circle>& circles, int index,
                 Point* outline, std::vector<uint8_t>& pixels) {
    const Circle c = circles[index];
    const Stretch stretch(lens, {c.x, c.y});
    for (int i = 0; i < kRays; ++i) {
        const Point offset = stretch(on_ray({0, 0, 0}, i, c.radius));
        outline[i] = {c.x + offset.x, c.y + offset.y};
    }
    const float radius = c.radius * top / (lens.focal * stretch.factor), near = top - 0.35f * radius,
                far = top + 3 * radius;
    return paint(depth, [=](float z) { return (z == 0) | ((z > near) & (z < far)); }, circles, index, outline, pixels);
}

}  // namespace fastfruit
