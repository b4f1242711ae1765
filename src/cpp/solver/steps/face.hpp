// Newton's system on a *face*: coefficients about which a group penalty is smooth, but curved.
//
// A group of norm N = |c b| adds diag(c^2) / N - u u' / N to the Hessian, where u = c^2 b / N is
// its gradient. With the L2 weights the matrix is therefore H + D - U N^-1 U', for a diagonal D and
// one column of U for each group.
#pragma once

#include "linalg/cholesky.hpp"
#include "solver/iterate.hpp"

namespace regfast {

struct Face {
  struct Group {
    Index first;  // among the columns
    Index size;
    double norm;
  };

  // The free coefficients of the working set, and those at a kink for which enters(j) holds.
  Face(const Iterate& x, const std::function<bool(Index)>& enters);
  Index size() const { return std::ssize(columns); }

  Indices columns;
  std::vector<Piece> pieces;  // on which each one's own term is smooth
  std::vector<Group> groups;
  Vector slopes;  // of the objective
  Vector diagonal;
  Vector u;
};

// Newton's step from one factor of that matrix. For several targets it takes a factor of one
// target's block of H + D, and Woodbury's identity for the rest.
Vector factored_step(Quadratic& quadratic, const Face& face, Cholesky& factor);
// What that costs, which is infinite if it would take too much memory.
double factored_step_cost(Quadratic& quadratic, const Face& face);

// The step by conjugate gradients, and whether they converged.
std::pair<Vector, bool> iterated_step(Quadratic& quadratic, const Face& face, double reduction,
                                      Index most_iterations);

}  // namespace regfast
