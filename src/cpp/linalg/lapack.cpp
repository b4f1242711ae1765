#include "linalg/lapack.hpp"

#include <algorithm>
#include <type_traits>

namespace regfast::lapack {
namespace {

// Fortran takes every argument by address. This lends one to a value for the length of a call.
template <class T>
struct ByAddress {
  T value;
  T* get() { return &value; }
};

template <class T>
auto argument(T value) {
  if constexpr (std::is_pointer_v<T>) {
    struct Pointer {
      T value;
      T get() { return value; }
    };
    return Pointer{value};
  } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, double>) {
    return ByAddress<T>{value};
  } else {
    return ByAddress<int>{static_cast<int>(value)};
  }
}

// A routine whose last argument is its status, which the call returns.
struct Routine {
  std::string_view name;
  void* address = nullptr;

  template <class... Args>
  int operator()(Args... args) const {
    using Function = void (*)(decltype(argument(args).get())..., int*);
    int status = 0;
    reinterpret_cast<Function>(address)(argument(args).get()..., &status);
    return status;
  }
};

Routine potrf{"dpotrf"};
Routine potrs{"dpotrs"};
Routine tpqrt{"dtpqrt"};
Routine tpmqrt{"dtpmqrt"};

}  // namespace

void load(const std::function<void*(std::string_view)>& find) {
  for (Routine* routine : {&potrf, &potrs, &tpqrt, &tpmqrt}) routine->address = find(routine->name);
}

bool cholesky(Block matrix) { return potrf('L', matrix.cols, matrix.data, matrix.stride) == 0; }

void cholesky_solve(ConstBlock factor, Block b) {
  potrs('L', factor.cols, b.cols, factor.data, factor.stride, b.data, b.stride);
}

void fold_rows(Block triangle, Block top, Block rows, Block bottom) {
  const Index n = triangle.cols;
  const Index block = std::min<Index>(n, 16);  // Reflectors applied together.
  Vector reflectors(block * n);
  Vector work(block * std::max(n, top.cols));
  tpqrt(rows.rows, n, 0, block, triangle.data, triangle.stride, rows.data, rows.stride,
        reflectors.data(), block, work.data());
  tpmqrt('L', 'T', rows.rows, top.cols, n, 0, block, rows.data, rows.stride, reflectors.data(),
         block, top.data, top.stride, bottom.data, bottom.stride, work.data());
}

}  // namespace regfast::lapack
