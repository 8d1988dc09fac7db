#pragma once

#include <cstddef>
#include <cstdint>

namespace fastfruit {

constexpr double kPi = 3.14159265358979323846;

// Borrowed pixels: channels are interleaved, and rows lie `stride` elements apart.
template <class T>
struct Image {
    T* data;
    int width;
    int height;
    std::ptrdiff_t stride;

    T* row(int y) const { return data + y * stride; }
    bool holds(int x, int y) const { return x >= 0 && y >= 0 && x < width && y < height; }
};

// Zero, negative and non-finite depths are holes.
inline bool is_depth(float z) { return z > 0 && z < 1e30f; }

// Whole numbers are pixel centres, as in OpenCV.
struct Point {
    float x, y;
};

inline Point mean(const Point* points, int count) {
    double x = 0, y = 0;
    for (int i = 0; i < count; ++i) x += points[i].x, y += points[i].y;
    return {float(x / count), float(y / count)};
}

inline Point toward(Point from, Point to, float share) {
    return {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
}

// x1 and y1 lie one past the last pixel.
struct Box {
    int32_t x0, y0, x1, y1;

    int width() const { return x1 - x0; }
    int height() const { return y1 - y0; }
    std::size_t area() const { return std::size_t(width()) * height(); }
};

}  // namespace fastfruit
