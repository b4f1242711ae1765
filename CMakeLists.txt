cmake_minimum_required(VERSION 3.26)
project(regfast LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# xsimd has no package of its own on PyPI, but the build requirement pythran carries its headers.
find_package(xsimd 14 CONFIG QUIET)
if(NOT xsimd_FOUND)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.util import find_spec; print(find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE xsimd_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(xsimd INTERFACE IMPORTED)
  target_include_directories(xsimd INTERFACE "${xsimd_headers}")
endif()

include_directories(src/cpp)
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -fno-math-errno)
endif()

# The core, which knows nothing of Python.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/cpp/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cpp/(linalg/simd|python)/[^/]*$")
add_library(regfast_core STATIC ${core_sources})
target_link_libraries(regfast_core PUBLIC Threads::Threads PRIVATE xsimd)
target_precompile_headers(regfast_core PRIVATE <algorithm> <cmath> <functional> <memory> <mutex>
                          <numeric> <optional> <ranges> <span> <string> <vector>)
# Nothing refers to a loss that registers itself, so the linker must be told to keep every file.
set(whole_core $<LINK_LIBRARY:WHOLE_ARCHIVE,regfast_core>)

# Compiles the kernels for one instruction set. linalg/kernels.cpp chooses among them at import.
function(add_kernels name)
  add_library(kernels_${name} OBJECT src/cpp/linalg/simd/table.cpp)
  target_compile_definitions(kernels_${name} PRIVATE REGFAST_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_link_libraries(kernels_${name} PRIVATE xsimd)
  target_sources(regfast_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#if defined(__x86_64__) || defined(_M_X64)\nint main() {}\n#else\n#error\n#endif" REGFAST_X86)
if(REGFAST_X86)
  target_compile_definitions(regfast_core PRIVATE REGFAST_X86)
  if(MSVC)
    add_kernels(avx2 /arch:AVX2)
    add_kernels(avx512 /arch:AVX512)
  else()
    add_kernels(avx2 -mavx2 -mfma -ffp-contract=fast)
    add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
                -ffp-contract=fast -Wno-uninitialized) # GCC 12 warns of its own intrinsics.
  endif()
endif()

# Releases are optimised at link time, except the kernels, whose instruction sets must not mix.
if(NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
  set_property(TARGET regfast_core PROPERTY INTERPROCEDURAL_OPTIMIZATION_RELEASE
                                            ${CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE})
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # so that pybind11 adds no flags of its own
endif()

file(GLOB module_sources CONFIGURE_DEPENDS src/cpp/python/*.cpp)
pybind11_add_module(_regfast_core ${module_sources})
target_link_libraries(_regfast_core PRIVATE ${whole_core})
target_precompile_headers(_regfast_core PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)
install(TARGETS _regfast_core LIBRARY DESTINATION regfast)

add_executable(smoke EXCLUDE_FROM_ALL tests/core/smoke.cpp)
target_link_libraries(smoke PRIVATE ${whole_core})
