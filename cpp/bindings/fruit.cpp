// Boxes, masks, outlines and spheres.
#include "bindings/arrays.hpp"
#include "core/completion.hpp"
#include "core/crops.hpp"
#include "core/proposals.hpp"
#include "core/skin.hpp"
#include "core/sphere.hpp"

namespace fastfruit::bindings {
namespace {

const Window* checked_windows(const Dense<float>& windows, py::ssize_t count) {
    const Window* all = rows<Window>(windows, count, "windows");
    const auto finite = [](Window w) {
        return w.step > 0 && w.step + std::abs(w.origin.x) + std::abs(w.origin.y) < 1e12f;
    };
    require(std::all_of(all, all + windows.shape(0), finite), "a window is not finite");
    return all;
}

using Pair = std::array<float, 2>;

py::tuple propose_boxes(const Dense<float>& logits, const Dense<float>& raw_boxes, Pair cell, float min_score,
                        Pair sides, Pair extent) {
    require_shape(logits, {any, any, any}, "logits");
    const py::ssize_t classes = logits.shape(0), height = logits.shape(1), width = logits.shape(2);
    require_shape(raw_boxes, {4, height, width}, "boxes");
    std::vector<Corners> boxes;
    std::vector<int32_t> indices;
    propose({logits.data(), raw_boxes.data(), int(classes), int(width), int(height)}, {cell[0], cell[1]},
            {min_score, sides[0], sides[1], {extent[0], extent[1]}}, boxes, indices);
    const py::ssize_t count = boxes.size();
    return py::make_tuple(Dense<float>(Shape{count, 4}, reinterpret_cast<float*>(boxes.data())),
                          Dense<int32_t>(count, indices.data()));
}

Dense<int32_t> best_boxes(const Dense<float>& boxes, const Dense<float>& scores, float iou, std::size_t limit) {
    const Corners* corners = rows<Corners>(boxes, any, "boxes");
    require_shape(scores, {boxes.shape(0)}, "scores");
    std::vector<int> kept;
    {
        py::gil_scoped_release release;
        kept = distinct_boxes(corners, scores.data(), int(boxes.shape(0)), iou, limit);
    }
    return Dense<int32_t>(kept.size(), kept.data());
}

Dense<uint8_t> take_crops(py::array_t<uint8_t, 0> bgr, const Dense<float>& windows, int size) {
    const auto picture = borrow(bgr, 3, "bgr");
    const Window* window = checked_windows(windows, any);
    require(picture.width > 0 && picture.height > 0 && size > 0, "the picture and the crops must not be empty");
    const py::ssize_t count = windows.shape(0);
    Dense<uint8_t> crops(Shape{count, size, size, 4});
    py::gil_scoped_release release;
    for (py::ssize_t i = 0; i < count; ++i)
        take_crop(picture, window[i], size, reinterpret_cast<uint32_t*>(crops.mutable_data()) + i * size * size);
    return crops;
}

py::tuple decode_outlines(py::array_t<uint8_t, 0> bgr, const Dense<float>& logits, const Dense<float>& windows,
                          bool round) {
    const auto picture = borrow(bgr, 3, "bgr");
    require_shape(logits, {any, 2, any, any}, "logits");
    const py::ssize_t count = logits.shape(0);
    const int height = int(logits.shape(2)), width = int(logits.shape(3));
    const Window* window = checked_windows(windows, count);
    require(height >= 2 && width >= 2, "logits must be at least 2×2");
    const auto plane = [&](py::ssize_t index) {
        return Image<const float>{logits.data() + index * height * width, width, height, width};
    };
    return outline_each(count, [&](int i, Point* outline, auto& pixels) {
        return outline_fruit(picture, plane(2 * i), plane(2 * i + 1), window[i], round, outline, pixels);
    });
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
    Dense<Cone> cones(count);
    Dense<Range> ranges(count);
    {
        py::gil_scoped_release release;
        for (py::ssize_t i = 0; i < count; ++i) {
            const Silhouette fruit{reinterpret_cast<const Point*>(outlines.data()) + i * points,
                                   reinterpret_cast<const Point*>(rays.data()) + i * points, points, masks[i]};
            const Cone cone = cones.mutable_data()[i] = fit_cone(fruit);
            ranges.mutable_data()[i] = measure_range(image, fruit, cone);
        }
    }
    return py::make_tuple(cones, ranges);
}

template <class T>
Dense<float> complete_outlines(py::array_t<T, 0> depth, LensValues lens, const Dense<float>& outlines,
                               const Dense<Cone>& cones, const Dense<Range>& ranges, const Dense<int32_t>& boxes,
                               const Dense<int64_t>& starts, const Dense<uint8_t>& pixels) {
    const auto image = borrow(depth, 1, "depth");
    const auto masks = borrow_masks(boxes, starts, pixels);
    const py::ssize_t count = masks.size();
    require_shape(outlines, {count, kRays, 2}, "outlines");
    const Lens checked = to_lens(lens);
    const Cone* cone = records(cones, count, "cones");
    const Range* range = records(ranges, count, "ranges");
    Dense<float> completed(Shape{count, kRays, 2}, outlines.data());
    py::gil_scoped_release release;
    for (py::ssize_t i = 0; i < count; ++i)
        complete_outline(image, checked, masks[i], cone[i], range[i].distance,
                         reinterpret_cast<Point*>(completed.mutable_data()) + i * kRays);
    return completed;
}

Dense<float> skin_colors(py::array_t<uint8_t, 0> bgr, const Dense<int32_t>& boxes, const Dense<int64_t>& starts,
                         const Dense<uint8_t>& pixels) {
    const auto picture = borrow(bgr, 3, "bgr");
    const auto masks = borrow_masks(boxes, starts, pixels);
    Dense<float> skins(Shape{py::ssize_t(masks.size()), sizeof(Skin) / sizeof(float)});
    std::transform(masks.begin(), masks.end(), reinterpret_cast<Skin*>(skins.mutable_data()),
                   [&](const Mask& mask) { return skin_color(picture, mask); });
    return skins;
}

}  // namespace

void add_fruit(py::module_& module) {
    PYBIND11_NUMPY_DTYPE(Cone, axis, tan_half_angle, aspect);
    PYBIND11_NUMPY_DTYPE(Range, distance, spread, probes, valid, agreeing);
    module.def("propose_boxes", propose_boxes);
    module.def("best_boxes", best_boxes);
    module.def("take_crops", take_crops);
    module.def("decode_outlines", decode_outlines);
    module.def("complete_outlines", complete_outlines<uint16_t>);
    module.def("complete_outlines", complete_outlines<float>);
    module.def("skin_colors", skin_colors);
    module.def("mask_areas", mask_areas);
    module.def("distinct_masks", distinct_masks);
    module.def("measure_spheres", measure_spheres<uint16_t>);
    module.def("measure_spheres", measure_spheres<float>);
}

}  // namespace fastfruit::bindings
