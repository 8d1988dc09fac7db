// The tracker's part.
#include "core/motion.hpp"

#include "bindings/arrays.hpp"

namespace fastfruit::bindings {
namespace {

py::tuple refine_motion(const Dense<double>& points, const Dense<float>& rays, double focal_px, bool may_turn,
                        const Dense<double>& guess) {
    require_shape(points, {any, 3}, "points");
    const py::ssize_t count = points.shape(0);
    const Point* ray = rows<Point>(rays, count, "rays");
    require_shape(guess, {4, 4}, "guess");
    Dense<double> motion(Shape{4, 4}, guess.data()), errors_px(count);
    fit_motion(points.data(), ray, int(count), focal_px, may_turn, motion.mutable_data(), errors_px.mutable_data());
    return py::make_tuple(motion, errors_px);
}

}  // namespace

void add_motion(py::module_& module) { module.def("refine_motion", refine_motion); }

}  // namespace fastfruit::bindings
