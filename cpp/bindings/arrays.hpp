// Checking and borrowing NumPy arrays.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <string>

#include "core/outline.hpp"

namespace fastfruit::bindings {

namespace py = pybind11;

// Copied only if it is not contiguous.
template <class T>
using Dense = py::array_t<T, py::array::c_style>;
using Shape = std::vector<py::ssize_t>;
constexpr py::ssize_t any = -1;

inline void require(bool condition, const char* message) {
    if (!condition) throw py::value_error(message);
}

inline void require_shape(const py::array& array, const Shape& shape, const char* name) {
    bool fits = array.ndim() == py::ssize_t(shape.size());
    for (std::size_t i = 0; fits && i < shape.size(); ++i)
        fits = shape[i] == any ? array.shape(i) <= INT_MAX / 4 : array.shape(i) == shape[i];
    if (!fits) throw py::value_error(std::string(name) + " has the wrong shape");
}

// An array whose rows are the struct `Row`.
template <class Row, class T>
const Row* rows(const Dense<T>& array, py::ssize_t count, const char* name) {
    require_shape(array, {count, sizeof(Row) / sizeof(T)}, name);
    return reinterpret_cast<const Row*>(array.data());
}

// An array of structs, whose fields NumPy knows by name.
template <class Row>
const Row* records(const Dense<Row>& array, py::ssize_t count, const char* name) {
    require_shape(array, {count}, name);
    return array.data();
}

// Borrows an image or a crop of one. Any other layout is replaced by a copy, which `array` keeps alive.
template <class T>
Image<const T> borrow(py::array_t<T, 0>& array, py::ssize_t channels, const char* name) {
    require_shape(array, channels == 1 ? Shape{any, any} : Shape{any, any, channels}, name);
    constexpr py::ssize_t size = sizeof(T);
    if (array.strides(1) != channels * size || array.strides(array.ndim() - 1) != size || array.strides(0) % size)
        array = Dense<T>(array);
    return {array.data(), int(array.shape(1)), int(array.shape(0)), array.strides(0) / size};
}

template <class T>
Image<T> writable(Dense<T>& array) {
    return {array.mutable_data(), int(array.shape(1)), int(array.shape(0)), array.strides(0) / py::ssize_t(sizeof(T))};
}

inline std::vector<Mask> borrow_masks(const Dense<int32_t>& boxes, const Dense<int64_t>& starts,
                                      const Dense<uint8_t>& pixels) {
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

using LensValues = std::array<float, 3>;

inline Lens to_lens(LensValues values) {
    require(values[0] >= 0.01f && std::abs(values[1]) + std::abs(values[2]) < 1e9f, "the lens is out of range");
    return {values[0], values[1], values[2]};
}

// Outlines, boxes and packed masks, from `outline(index, points, pixels)`, which returns a box.
template <class Outline>
py::tuple outline_each(py::ssize_t count, Outline outline) {
    Dense<float> outlines(Shape{count, kRays, 2});
    Dense<int32_t> boxes(Shape{count, 4});
    std::vector<uint8_t> pixels;
    {
        py::gil_scoped_release release;
        for (int i = 0; i < count; ++i)
            reinterpret_cast<Box*>(boxes.mutable_data())[i] =
                outline(i, reinterpret_cast<Point*>(outlines.mutable_data()) + i * kRays, pixels);
    }
    return py::make_tuple(outlines, boxes, Dense<uint8_t>(pixels.size(), pixels.data()));
}

// Each part of the module lives in the file of its name.
void add_checks(py::module_& module);
void add_circles(py::module_& module);
void add_fruit(py::module_& module);
void add_kernels(py::module_& module);
void add_motion(py::module_& module);
void add_render(py::module_& module);
void add_robot(py::module_& module);

}  // namespace fastfruit::bindings
