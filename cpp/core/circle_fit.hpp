// The circle through weighted points, by least squares on x² + y² = 2ax + 2by + c.
#pragma once

#include <cmath>

namespace fastfruit {

struct Circle {
    float x, y, radius;
};

class CircleSums {
public:
    void add(double x, double y, double weight = 1) {
        const double q = x * x + y * y, wx = weight * x, wy = weight * y;
        n_ += weight, x_ += wx, y_ += wy, q_ += weight * q;
        xx_ += wx * x, xy_ += wx * y, yy_ += wy * y, xq_ += wx * q, yq_ += wy * q;
    }

    // The radius is 0 if the points fix no circle.
    Circle circle() const {
        const double x = x_ / n_, y = y_ / n_;
        const double xx = xx_ - x * x_, xy = xy_ - x * y_, yy = yy_ - y * y_, xq = xq_ - x * q_, yq = yq_ - y * q_;
        const double scale = 0.5 / (xx * yy - xy * xy);
        const double a = (xq * yy - yq * xy) * scale, b = (yq * xx - xq * xy) * scale;
        const double radius2 = q_ / n_ - 2 * a * x - 2 * b * y + a * a + b * b;
        if (!(radius2 > 0 && radius2 < 1e12)) return {0, 0, 0};
        return {float(a), float(b), float(std::sqrt(radius2))};
    }

private:
    double n_ = 0, x_ = 0, y_ = 0, q_ = 0, xx_ = 0, xy_ = 0, yy_ = 0, xq_ = 0, yq_ = 0;
};

}  // namespace fastfruit
