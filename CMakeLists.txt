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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/cpp/*.cpp)
list(FILTER sources EXCLUDE REGEX "/linalg/simd/")
pybind11_add_module(_regfast_core ${sources})
target_link_libraries(_regfast_core PRIVATE Threads::Threads)

# Compiles the kernels for one instruction set. linalg/kernels.cpp chooses among them at import.
function(add_kernels name)
  add_library(kernels_${name} OBJECT src/cpp/linalg/simd/table.cpp)
  target_compile_definitions(kernels_${name} PRIVATE REGFAST_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_link_libraries(kernels_${name} PRIVATE xsimd)
  target_link_libraries(_regfast_core PRIVATE kernels_${name})
endfunction()

add_kernels(baseline)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#if defined(__x86_64__) || defined(_M_X64)\nint main() {}\n#else\n#error\n#endif" REGFAST_X86)
if(REGFAST_X86)
  target_compile_definitions(_regfast_core PRIVATE REGFAST_X86)
  if(MSVC)
    add_kernels(avx2 /arch:AVX2)
    add_kernels(avx512 /arch:AVX512)
  else()
    add_kernels(avx2 -mavx2 -mfma -ffp-contract=fast)
    add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma
                -ffp-contract=fast -Wno-uninitialized) # GCC 12 warns of its own intrinsics.
  endif()
endif()
target_link_libraries(_regfast_core PRIVATE xsimd)

install(TARGETS _regfast_core LIBRARY DESTINATION regfast)
