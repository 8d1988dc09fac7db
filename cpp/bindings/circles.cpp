// Circle fits, and their outlines and masks.
#include "bindings/arrays.hpp"
#include "core/discs.hpp"

// As a field, a circle is three floats, so that many make an N×3 array.
template <>
struct pybind11::format_descriptor<fastfruit::Circle> : format_descriptor<float[3]> {};
template <>
struct pybind11::detail::npy_format_descriptor<fastfruit::Circle> : npy_format_descriptor<float[3]> {};

namespace fastfruit::bindings {
namespace {

constexpr float kLongestSide = 1e9f;

// From rows that start with x, y and radius.
std::vector<Circle> to_circles(const Dense<float>& array) {
    require(array.ndim() == 2 && array.shape(1) >= 3, "circles must be rows of x, y and radius");
    std::vector<Circle> circles;
    for (py::ssize_t i = 0; i < array.shape(0); ++i) {
        const Circle c = circles.emplace_back(Circle{array.at(i, 0), array.at(i, 1), array.at(i, 2)});
        require(c.radius >= 0 && std::abs(c.x) + std::abs(c.y) + c.radius < kLongestSide, "a circle is out of range");
    }
    return circles;
}

template <class T>
std::vector<Circle> to_seeds(const Dense<float>& rows, Image<const T> image) {
    auto seeds = to_circles(rows);
    for (const Circle& seed : seeds) require(image.holds(int(seed.x), int(seed.y)), "a seed lies outside the picture");
    return seeds;
}

Dense<CircleFit> fit_regions(py::array_t<uint8_t, 0> mask, const Dense<float>& seed_rows) {
    const auto image = borrow(mask, 1, "mask");
    const auto seeds = to_seeds(seed_rows, image);
    Dense<CircleFit> fits(seeds.size());
    py::gil_scoped_release release;
    std::transform(seeds.begin(), seeds.end(), fits.mutable_data(),
                   [=](Circle seed) { return fit_region(image, seed); });
    return fits;
}

Dense<BumpFit> fit_bumps(py::array_t<float, 0> depth, py::array_t<uint8_t, 0> bgr, py::array_t<int32_t, 0> clusters,
                         const Dense<float>& seeds, LensValues lens, float min_radius, float max_radius) {
    const auto image = borrow(depth, 1, "depth");
    require_shape(clusters, {image.height, image.width}, "clusters");
    require_shape(bgr, {image.height, image.width, 3}, "bgr");
    const auto color = borrow(bgr, 3, "bgr");
    const auto labels = borrow(clusters, 1, "clusters");
    const Lens checked = to_lens(lens);
    const auto vortices = to_seeds(seeds, image);
    std::vector<BumpFit> fits;
    {
        py::gil_scoped_release release;
        for (Circle vortex : vortices) fit_bump(image, color, labels, vortex, checked, min_radius, max_radius, fits);
    }
    return Dense<BumpFit>(fits.size(), fits.data());
}

py::tuple outline_regions(py::array_t<uint8_t, 0> inside, py::array_t<uint8_t, 0> allied, const Dense<float>& circles) {
    const auto region = borrow(inside, 1, "inside"), wanted = borrow(allied, 1, "allied");
    const auto all = to_circles(circles);
    return outline_each(all.size(), [&](auto&&... rest) { return outline_region(region, wanted, all, rest...); });
}

py::tuple outline_bumps(py::array_t<float, 0> depth, const Dense<BumpFit>& fits, LensValues lens) {
    const Lens checked = to_lens(lens);
    const auto image = borrow(depth, 1, "depth");
    const BumpFit* fit = records(fits, any, "fits");
    const auto circles = to_circles(fits["circle"].cast<Dense<float>>());
    return outline_each(circles.size(), [&](int i, Point* outline, auto& pixels) {
        return outline_bump(image, fit[i].top, checked, circles, i, outline, pixels);
    });
}

Dense<int32_t> distinct(const Dense<float>& circle_rows) {
    const auto circles = to_circles(circle_rows);
    const auto kept = distinct_circles(circles.data(), int(circles.size()));
    return Dense<int32_t>(kept.size(), kept.data());
}

}  // namespace

void add_circles(py::module_& module) {
    PYBIND11_NUMPY_DTYPE(CircleFit, circle, rim);
    PYBIND11_NUMPY_DTYPE(BumpFit, circle, rim, depth_rim, color_rim, edge_rim, top, least_curvature, most_curvature,
                         roughness, sphere_radius, sphere_error, sphere_offset, vortex, vortex_offset);
    module.def("fit_regions", fit_regions);
    module.def("fit_bumps", fit_bumps);
    module.def("outline_regions", outline_regions);
    module.def("outline_bumps", outline_bumps);
    module.def("distinct_circles", distinct);
}

}  // namespace fastfruit::bindings
