// The checks' part.
#include "bindings/arrays.hpp"
#include "core/cells.hpp"
#include "core/dispatch.hpp"

namespace fastfruit::bindings {
namespace {

constexpr int kMaxCells = 4096;  // along a side

template <class T>
py::object coarse_frame(py::array_t<uint8_t, 0> bgr, py::array_t<T, 0> depth, int width, int height) {
    const Image<const uint8_t> color = borrow(bgr, 3, "bgr");
    const Image<const T> range = borrow(depth, 1, "depth");
    require(std::min({width, height, color.width, color.height, range.width, range.height}) > 0 &&
                std::max(width, height) <= kMaxCells,
            "a size is out of range");
    Dense<uint8_t> gray(Shape{height, width}), nearness(Shape{height, width});
    if (!nearness_cells(range, writable(nearness))) return py::none();
    root_gray_cells(color, writable(gray));
    return py::make_tuple(gray, nearness);
}

py::tuple edge_field(py::array_t<uint8_t, 0> gray, float half_at) {
    const Image<const uint8_t> image = borrow(gray, 1, "gray");
    require(std::min(image.width, image.height) >= 2 && image.width <= kMaxCells, "the size is out of range");
    Dense<float> planes(Shape{2, image.height, image.width});
    const float contrast = kernels().edge_field(image, half_at, planes.mutable_data(0), planes.mutable_data(1));
    return py::make_tuple(planes, contrast);
}

}  // namespace

void add_checks(py::module_& module) {
    module.def("coarse_frame", coarse_frame<uint16_t>);
    module.def("coarse_frame", coarse_frame<float>);
    module.def("edge_field", edge_field);
}

}  // namespace fastfruit::bindings
