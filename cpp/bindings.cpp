// The boundary with Python: check shapes, borrow the arrays, release the GIL.
#include "bindings/arrays.hpp"

PYBIND11_MODULE(_native, module) {
    using namespace fastfruit::bindings;
    add_checks(module);
    add_circles(module);
    add_fruit(module);
    add_kernels(module);
    add_motion(module);
    add_render(module);
    add_robot(module);
}
