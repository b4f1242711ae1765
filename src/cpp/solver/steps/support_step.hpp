// The exact minimum over the working set, by an active-set method.
//
// Given the free columns and their signs, the minimum is one linear solve. The step goes towards
// it, and drops any column that reaches zero or a bound on the way; then columns that violate their
// optimality condition enter. The objective falls at each move, so the method ends.
//
// Osborne, Presnell and Turlach (2000), "A new approach to variable selection in least squares
// problems".
#pragma once

#include <optional>

#include "solver/ranking.hpp"
#include "solver/steps/admission.hpp"

namespace regfast {

class SupportStep {
 public:
  SupportStep(Index columns, Fidelity fidelity)
      : fidelity_(fidelity), factor_(columns, fidelity), admission_(fidelity) {}

  // `moving` lists the free columns, and then `entering` others that are expected to join them.
  Price price(const Iterate& x, IndexSpan moving, Index entering) const;

  // Minimises over these columns of the working set, or stops once more than `most_free` are free.
  // To refine, it repeats the solve from fresh slopes, and tries the columns in doubt.
  StepStatus minimise(Iterate& x, IndexSpan columns, Index most_free, bool must_refine);

  // Each drops the factor: for a new Hessian, for new L2 weights, or to free its memory.
  void forget();
  void reweight(bool has_l2);
  void release() { factor_.release(); }

  bool is_ill_conditioned() const { return factor_.is_ill_conditioned(); }

 private:
  // A column's slope at the start of an alpha.
  struct Trend {
    Index alpha_count = -1;
    double slope = 0;
  };

  bool is_outdated(const Iterate& x) const { return has_l2_ && x.alpha != factor_alpha_; }
  void synchronise(const Iterate& x);
  void admit_in_bulk(const Iterate& x, IndexSpan columns);
  void fill_ahead(const Iterate& x);
  Admission::Verdict admit_first(Iterate& x, IndexSpan columns, bool is_new_alpha, bool refines);
  Admission::Verdict admit_more(Iterate& x, IndexSpan columns, bool one_only, bool refines);
  Index list_candidates(Iterate& x, IndexSpan columns, bool uses_trends, bool refines);
  bool is_expected_to_enter(const Iterate& x, Index j);
  std::optional<StepStatus> judge_refinement(const Iterate& x, double last_decrement);
  bool descend(Iterate& x);

  Fidelity fidelity_;
  SupportFactor factor_;
  Admission admission_;
  bool has_l2_ = false;
  double factor_alpha_ = 0;
  std::optional<double> rebuilt_alpha_;  // at which a faulty factor was last rebuilt
  std::vector<Trend> trends_;
  Index alpha_count_ = 0;
  Indices outsiders_;
  Indices candidates_;
  std::vector<Ranked> violators_;
};

}  // namespace regfast
