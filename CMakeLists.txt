cmake_minimum_required(VERSION 3.22)
project(fastfruit CXX)

option(FASTFRUIT_PYTHON "Build the Python module; off builds the core's self-check instead" ON)
set(XSIMD_INCLUDE_DIR "" CACHE PATH "The folder that holds xsimd/xsimd.hpp")
set(EIGEN_INCLUDE_DIR "" CACHE PATH "The folder that holds Eigen/Core")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Fused multiply-add would make the targets' results differ.
if(MSVC)
  add_compile_options(/fp:precise /permissive- /utf-8 /bigobj)
  set(AVX2_FLAG /arch:AVX2)
else()
  add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)
  set(AVX2_FLAG -mavx2)
endif()

add_library(core STATIC
  cpp/core/approach.cpp cpp/core/circles.cpp cpp/core/completion.cpp cpp/core/contour.cpp cpp/core/crops.cpp
  cpp/core/discs.cpp cpp/core/dispatch.cpp cpp/core/motion.cpp cpp/core/outline.cpp cpp/core/proposals.cpp
  cpp/core/regions.cpp cpp/core/render.cpp cpp/core/rim.cpp cpp/core/skin.cpp cpp/core/space.cpp cpp/core/sphere.cpp)
target_include_directories(core PUBLIC cpp)
target_include_directories(core SYSTEM PUBLIC ${EIGEN_INCLUDE_DIR} PRIVATE ${XSIMD_INCLUDE_DIR})
# Eigen's own vector code would round differently on each processor. Its parts under the LGPL stay out.
target_compile_definitions(core PUBLIC EIGEN_DONT_VECTORIZE EIGEN_MPL2_ONLY)

# The vector kernels are one source, compiled once for each target. The baseline comes first,
# so that the linker keeps its copy of any inline function that the targets share.
function(add_vector_target name)
  add_library(${name} OBJECT cpp/core/vector/table.cpp)
  target_include_directories(${name} PRIVATE cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${XSIMD_INCLUDE_DIR})
  target_compile_definitions(${name} PRIVATE FASTFRUIT_TARGET=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  set_property(GLOBAL APPEND PROPERTY VECTOR_OBJECTS $<TARGET_OBJECTS:${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  add_vector_target(neon)
else()
  add_vector_target(sse2)
  add_vector_target(avx2 ${AVX2_FLAG})
endif()
get_property(vector_objects GLOBAL PROPERTY VECTOR_OBJECTS)

if(FASTFRUIT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_native NO_EXTRAS cpp/bindings.cpp cpp/bindings/checks.cpp cpp/bindings/circles.cpp
    cpp/bindings/fruit.cpp cpp/bindings/kernels.cpp cpp/bindings/motion.cpp cpp/bindings/render.cpp
    cpp/bindings/robot.cpp ${vector_objects})
  target_link_libraries(_native PRIVATE core)
  pybind11_strip(_native)
else()
  add_executable(self_check tests/native/self_check.cpp ${vector_objects})
  target_link_libraries(self_check PRIVATE core)
endif()
