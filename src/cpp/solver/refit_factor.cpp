#include "solver/refit_factor.hpp"

#include <algorithm>

#include "core/run.hpp"
#include "core/tuning.hpp"

namespace regfast {
namespace {

// The estimated error of a step that stands as it is, and of one that a refinement brings there.
constexpr double kDirectError = 1e-9;
constexpr double kRefinableError = 1e-5;
// A dependent column's slope must vanish with the others', to within this many of its floors.
constexpr double kDependentFloors = 16;
// The columns that share one reading of the factor.
constexpr Index kBatch = 24;

// Whether these columns have no slope left after the members have taken their step.
bool are_at_rest(Iterate& x, Index first, IndexSpan columns, IndexSpan members,
                 const Vector& step) {
  if (columns.empty()) return true;
  Quadratic& quadratic = x.quadratic.one_target();
  Indices both(members.begin(), members.end());
  both.insert(both.end(), columns.begin(), columns.end());
  const HessianView hessian = quadratic.hessian(both);
  double noise = x.noise();
  for (Index i = 0; i < std::ssize(members); ++i)
    noise += kRounding * std::abs(step[i]) * quadratic.norm(members[i]);
  Vector row(members.size());
  return std::ranges::all_of(columns, [&](Index j) {
    hessian.gather(j, members, row.data());
    const double slope = x.slope[first + j] - dot(row.data(), step.data(), std::ssize(row));
    return std::abs(slope) <= kDependentFloors * noise * quadratic.norm(j);
  });
}

}  // namespace

std::optional<RefitFactor::Fit> RefitFactor::solve(Iterate& x, IndexSpan columns) {
  Quadratic& quadratic = x.quadratic.one_target();
  const Index k = std::ssize(columns);
  if (!quadratic.affords_factor() && k * k > tuning::sparse_factor_room(quadratic.entries()))
    return std::nullopt;
  most_error_ = has_rows_ && quadratic.has_accurate_products() ? kRefinableError : kDirectError;
  const Indices dependent = follow(quadratic, columns);
  if (!(error() <= most_error_)) return std::nullopt;

  Fit fit;
  fit.support.reserve(k * x.quadratic.size() / quadratic.size());
  for (Index first = 0; first < x.quadratic.size(); first += quadratic.size()) {
    for (const Index j : columns) fit.support.push_back(first + j);
  }
  Indices blocks = fit.support;
  x.penalty().complete_blocks(blocks);
  x.refresh(blocks);

  Vector beta = x.beta;
  for (Index first = 0; first < x.quadratic.size(); first += quadratic.size()) {
    const Vector d = step(quadratic, &x.slope[first]);
    if (!are_at_rest(x, first, dependent, members_, d)) return std::nullopt;
    for (Index i = 0; i < factor_.size(); ++i) {
      const Index j = first + members_[i];
      beta[j] += d[i];
      if (!(x.term(j).lower <= beta[j] && beta[j] <= x.term(j).upper)) return std::nullopt;
      fit.gain += d[i] * x.slope[j] / 2;
    }
  }
  std::erase_if(fit.support, [&](Index j) { return beta[j] == 0; });
  fit.coefs.resize(fit.support.size());
  std::ranges::transform(fit.support, fit.coefs.begin(), [&](Index j) { return beta[j]; });
  return fit;
}

// Makes these columns the members, but for those that the others span, which it returns.
Indices RefitFactor::follow(Quadratic& quadratic, IndexSpan columns) {
  std::vector<char> is_wanted(quadratic.size(), 0);
  for (const Index j : columns) is_wanted[j] = 1;
  const auto stays = [&](Index j) { return is_wanted[j] != 0; };
  Indices gone = all_indices(factor_.size());
  std::erase_if(gone, [&](Index i) { return stays(members_[i]); });
  if (!gone.empty()) factor_.remove(gone, probe_.data());
  std::erase_if(members_, std::not_fn(stays));

  for (const Index j : members_) is_wanted[j] = 0;
  Indices entering;
  std::ranges::copy_if(columns, std::back_inserter(entering), stays);
  probe_.resize(whole_lines(std::ssize(columns) + 1));
  const HessianView hessian = quadratic.hessian(columns);
  Indices dependent;
  for (IndexSpan rest = entering; !rest.empty();) {
    const IndexSpan batch = rest.first(std::min(kBatch, std::ssize(rest)));
    append(quadratic, hessian, batch, dependent);
    rest = rest.subspan(batch.size());
  }
  return dependent;
}

void RefitFactor::append(const Quadratic& quadratic, const HessianView& hessian, IndexSpan batch,
                         Indices& dependent) {
  checkpoint();
  const Array rows(std::ssize(probe_), std::ssize(batch));
  for (Index c = 0; c < rows.cols; ++c) hessian.gather(batch[c], members_, rows.column(c));
  factor_.forward(rows);
  std::vector<const double*> newer;  // rows of L than that solve
  for (Index c = 0; c < rows.cols; ++c) {
    const Index j = batch[c];
    double* row = rows.column(c);
    Index i = factor_.size() - std::ssize(newer);
    hessian.gather(j, IndexSpan(members_).subspan(i), row + i);
    for (const double* other : newer) {
      row[i] = (row[i] - dot(other, row, i)) / other[i];
      ++i;
    }
    row[i] = std::sqrt(quadratic.curvature(j) - dot(row, row, i));
    const double overlap = dot(row, probe_.data(), i);
    probe_[i] = -(std::copysign(quadratic.norm(j), overlap) + overlap) / row[i];
    if (!(kEpsilon * square(probe_[i]) <= most_error_)) {
      dependent.push_back(j);
      continue;
    }
    factor_.append(row, row[i]);
    members_.push_back(j);
    newer.push_back(row);
  }
}

// One target's step, for the members in their order.
Vector RefitFactor::step(Quadratic& quadratic, const double* slopes) {
  Vector d(probe_.size(), 0.0);
  Vector correction(probe_.size(), 0.0);
  const int passes = error() <= kDirectError ? 1 : 2;
  for (int pass = 0; pass < passes && !members_.empty(); ++pass) {
    if (pass > 0) quadratic.hessian_product(members_, d.data(), correction.data());
    for (Index i = 0; i < factor_.size(); ++i) correction[i] = slopes[members_[i]] - correction[i];
    factor_.forward(correction.data());
    factor_.backward(correction.data());
    axpy(1, correction, d);
  }
  return d;
}

}  // namespace regfast
