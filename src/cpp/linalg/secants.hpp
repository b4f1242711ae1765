// The last few secants of a convex function, and the two loops by which L-BFGS applies them.
//
// The step for some slopes is expand(weights, H0^-1 (the slopes as `reduce` leaves them)).
//
// Liu and Nocedal (1989), "On the limited memory BFGS method for large scale optimization".
#pragma once

#include <deque>

#include "core/types.hpp"

namespace regfast {

// a - b
Vector difference(const Vector& a, const Vector& b);

class Secants {
 public:
  // A move, and the fall in the slopes that came with it.
  struct Secant {
    Vector move;
    Vector fall;
    double curvature;  // their product
  };

  explicit Secants(Index capacity) : capacity_(capacity) {}

  const std::deque<Secant>& all() const { return secants_; }
  void clear() { secants_.clear(); }
  // False if the secant shows no curvature.
  bool remember(Vector move, Vector fall);

  // Takes out of the slopes what a combination of the moves would, and returns its weights.
  Vector reduce(Vector& slopes) const;
  // Adds that combination to the step, and makes the rest of the step conjugate to the moves.
  void expand(const Vector& weights, Vector& step) const;

 private:
  Index capacity_;
  std::deque<Secant> secants_;
};

}  // namespace regfast
