// Masks, outlines and spheres.
#include "bindings/arrays.hpp"
#include "core/outline.hpp"
#include "core/sphere.hpp"

namespace fastfruit::bindings {
namespace {

std::vector<Mask> borrow_masks(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const Box* box = rows<Box>(boxes, any, "boxes");
    require_shape(starts, {boxes.shape(0)}, "starts");
    std::vector<Mask> masks;
    for (py::ssize_t i = 0; i < boxes.shape(0); ++i) {
        const Box b = box[i];
        const int64_t start = starts.data()[i];
        require(b.x0 >= 0 && b.y0 >= 0 && b.x1 >= b.x0 && b.y1 >= b.y0 && start >= 0 &&
                    start + b.area() <= std::size_t(pixels.size()),
                "a mask lies outside its pixels");
        masks.push_back({b, pixels.data() + start});
    }
    return masks;
}

py::tuple decode_outlines(const Dense<float>& logits, const Dense<float>& windows, int points, int width, int height) {
    require_shape(logits, {any, 2, any, any}, "logits");
    const py::ssize_t count = logits.shape(0);
    const int rows_per_crop = int(logits.shape(2)), columns = int(logits.shape(3));
    const Window* window = rows<Window>(windows, count, "windows");
    require(rows_per_crop >= 2 && columns >= 2 && points >= 3 && width >= 0 && height >= 0, "a size is too small");
    for (py::ssize_t i = 0; i < count; ++i)
        require(window[i].step > 0 && std::isfinite(window[i].step + window[i].origin.x + window[i].origin.y),
                "a window is not finite");
    Dense<float> outlines(Shape{count, points, 2});
    Dense<int32_t> boxes(Shape{count, 4});
    std::vector<uint8_t> pixels;
    {
        py::gil_scoped_release release;
        std::vector<Point> spokes;
        for (int k = 0; k < points; ++k)
            spokes.push_back({float(std::cos(2 * M_PI * k / points)), float(std::sin(2 * M_PI * k / points))});
        const auto plane = [&](py::ssize_t index) {
            return Image<const float>{logits.data() + index * rows_per_crop * columns, columns, rows_per_crop, columns};
        };
        for (py::ssize_t i = 0; i < count; ++i) {
            reinterpret_cast<Box*>(boxes.mutable_data())[i] = paint_visible(plane(2 * i), window[i], width, height, pixels);
            trace_outline(plane(2 * i + 1), window[i], spokes, reinterpret_cast<Point*>(outlines.mutable_data()) + i * points);
        }
    }
    return py::make_tuple(outlines, boxes, Dense<uint8_t>(pixels.size(), pixels.data()));
}

Dense<int64_t> mask_areas(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const auto masks = borrow_masks(boxes, starts, pixels);
    Dense<int64_t> areas(masks.size());
    std::transform(masks.begin(), masks.end(), areas.mutable_data(), count_pixels);
    return areas;
}

Dense<bool> distinct_masks(const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels,
                           float share) {
    const auto masks = borrow_masks(boxes, starts, pixels);
    Dense<bool> keep(masks.size());
    py::gil_scoped_release release;
    suppress_duplicates(masks, share, keep.mutable_data());
    return keep;
}

template <class T>
py::tuple measure_spheres(py::array_t<T, 0> depth, const Dense<float>& outlines, const Dense<float>& rays,
                          const Dense<int32_t>& boxes, const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const auto image = borrow(depth, 1, "depth");
    const auto masks = borrow_masks(boxes, starts, pixels);
    const py::ssize_t count = masks.size();
    require_shape(outlines, {count, any, 2}, "outlines");
    const int points = int(outlines.shape(1));
    require(points >= 3, "an outline needs three points");
    require_shape(rays, {count, points, 2}, "rays");
    Dense<float> cones(Shape{count, sizeof(Cone) / sizeof(float)}), ranges(Shape{count, sizeof(Range) / sizeof(float)});
    {
        py::gil_scoped_release release;
        for (py::ssize_t i = 0; i < count; ++i) {
            const Silhouette fruit{reinterpret_cast<const Point*>(outlines.data()) + i * points,
                                   reinterpret_cast<const Point*>(rays.data()) + i * points, points, masks[i]};
            const Cone cone = reinterpret_cast<Cone*>(cones.mutable_data())[i] = fit_cone(fruit);
            reinterpret_cast<Range*>(ranges.mutable_data())[i] = measure_range(image, fruit, cone);
        }
    }
    return py::make_tuple(cones, ranges);
}

}  // namespace

void add_fruit(py::module_& module) {
    module.def("decode_outlines", decode_outlines);
    module.def("mask_areas", mask_areas);
    module.def("distinct_masks", distinct_masks);
    module.def("measure_spheres", measure_spheres<uint16_t>);
    module.def("measure_spheres", measure_spheres<float>);
}

}  // namespace fastfruit::bindings
