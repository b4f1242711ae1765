#include "loss/loss.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"

namespace regfast {

double Loss::typical_offset(Responses rows, const double* offsets) const {
  Vector counted;
  for (Index i = 0; i < rows.size(); ++i) {
    if (rows.weights[i] > 0) counted.push_back(offsets[i]);
  }
  const auto middle = counted.begin() + std::ssize(counted) / 2;
  std::ranges::nth_element(counted, middle);
  return *middle;
}

double RowLoss::evaluate(Responses rows, ConstBlock eta, Derivatives out) const {
  Vector losses(ceil_div(eta.rows, kPanelRows));
  parallel_ranges(
      eta.rows, kPanelRows, real(eta.rows * eta.cols) * cost::kLoss, [&](Index top, Index height) {
        const auto panel = [&](auto all) { return all.part(top, 0, height, eta.cols); };
        losses[top / kPanelRows] = evaluate_panel(rows.part(top, height), panel(eta),
                                                  {panel(out.slopes), panel(out.curvatures)});
      });
  return std::reduce(losses.begin(), losses.end());
}

std::unique_ptr<Curvature> RowLoss::curvature(Responses /*rows*/, ConstBlock /*eta*/,
                                              Array diagonal_part) const {
  return diagonal_curvature(diagonal_part);
}

Array with_logs(ConstBlock y) {
  Array both(y.rows, 2);
  for (Index i = 0; i < y.rows; ++i) {
    both(i, 0) = y(i, 0);
    both(i, 1) = std::max(y(i, 0), std::numeric_limits<double>::min());
  }
  kernels().log(both.column(1), y.rows, both.column(1));
  return both;
}

Family::Family(std::string_view name, Maker make) noexcept
    : name_(name), make_(make), next_(std::exchange(first_, this)) {}

std::unique_ptr<Loss> make_loss(const LossSpec& spec) {
  for (const Family* family = Family::first_; family != nullptr; family = family->next_) {
    if (family->name_ == spec.name) return family->make_(spec);
  }
  throw std::invalid_argument("There is no family '" + spec.name + "'.");
}

}  // namespace regfast
