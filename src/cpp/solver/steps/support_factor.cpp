#include "solver/steps/support_factor.hpp"

#include <algorithm>
#include <ranges>

#include "core/trace.hpp"

namespace regfast {
namespace {

// The relative error allowed in a squared pivot: such that one step gains eight digits, or six
// where further steps follow in any case.
constexpr double kExactAccuracy = 1e-8;
constexpr double kIteratedAccuracy = 1e-6;

Trace appended_pivots("pivots");
Trace refined_pivots("refined pivots");

// The norm of a column with its L2 penalty stacked below it.
double stacked_norm(const Iterate& x, Index j) {
  return std::sqrt(x.quadratic.curvature(j) + x.term(j).l2);
}

}  // namespace

void SupportFactor::reserve(Index capacity) {
  if (capacity < batch_.rows) return;
  const Index room = whole_lines(2 * capacity + 1);
  q_.resize(room);
  z_.resize(room);
  batch_ = Array(room, kMostBatch);
}

void SupportFactor::clear() {
  for (const Index j : members_) is_member_[j] = 0;
  members_.clear();
  pieces_.clear();
  refined_.clear();
  factor_.clear();
}

void SupportFactor::release() {
  clear();
  factor_ = Cholesky();
}

void SupportFactor::remove(IndexSpan rising_positions) {
  for (const Index position : rising_positions | std::views::reverse) {
    is_member_[members_[position]] = 0;
    members_.erase(members_.begin() + position);
    pieces_.erase(pieces_.begin() + position);
    refined_.erase(refined_.begin() + position);
  }
  if (!rising_positions.empty()) factor_.remove(rising_positions, q_.data());
}

void SupportFactor::assign(const Iterate& x, IndexSpan columns, double least_share) {
  const Index order = std::ssize(columns);
  const HessianView hessian = x.quadratic.hessian(columns);
  const bool is_definite = factor_.assign(order, [&](Block lower) {
    hessian.gather_lower(columns, lower);
    for (Index i = 0; i < order; ++i) lower(i, i) = square(stacked_norm(x, columns[i]));
  });
  const auto is_large = [&](Index i) {
    return square(factor_.pivot(i) / stacked_norm(x, columns[i])) >= least_share;
  };
  if (!is_definite || !std::ranges::all_of(all_indices(order), is_large)) {
    factor_.clear();
    return;
  }
  appended_pivots.count(order);
  reserve(order);
  members_.assign(columns.begin(), columns.end());
  pieces_.assign(order, {});
  refined_.assign(order, 0);
  for (const Index j : columns) is_member_[j] = 1;
}

void SupportFactor::load(const Iterate& x) {
  for (Index i = 0; i < size(); ++i) {
    const Index j = members_[i];
    const Term term = x.term(j);
    pieces_[i] = term.piece(x.beta[j], pieces_[i].l1_slope);
    q_[i] = x.slope[j] - term.l2 * x.beta[j] - pieces_[i].l1_slope;
  }
  factor_.forward(q_.data());
}

const double* SupportFactor::newton_step() {
  std::copy_n(q_.begin(), size(), z_.begin());
  factor_.backward(z_.data());
  return z_.data();
}

void SupportFactor::advance(double fraction) {
  for (Index i = 0; i < size(); ++i) q_[i] *= 1 - fraction;
}

SupportFactor::Move SupportFactor::ratio_test(const Iterate& x, const double* direction,
                                              double sign, double limit) const {
  Move move{limit, -1};
  for (Index i = size() - 1; i >= 0; --i) {  // The last member is the cheapest to drop.
    const double rate = sign * direction[i];
    const double room = pieces_[i].end(rate) - x.beta[members_[i]];
    if (std::abs(room) < move.length * std::abs(rate)) move = {std::abs(room / rate), i};
  }
  return move;
}

void SupportFactor::move_members(Iterate& x, const double* direction, double sign,
                                 Move move) const {
  for (Index i = 0; i < size(); ++i) {
    const double rate = sign * direction[i];
    double& b = x.beta[members_[i]];
    b = i == move.blocker ? pieces_[i].end(rate) : pieces_[i].clip(b + move.length * rate);
  }
}

// The objective lies |q|^2 / 2 above the minimum, and after the step q is minus L' times what was
// cut off.
bool SupportFactor::project(Iterate& x, double fraction) {
  Indices blocked;
  Vector q(q_.size(), 0.0);
  for (Index i = 0; i < size(); ++i) {
    const double target = x.beta[members_[i]] + z_[i];
    if (pieces_[i].clip(target) == target) continue;
    blocked.push_back(i);
    factor_.add_row(i, target - pieces_[i].clip(target), q.data());
  }
  if (blocked.size() < 2 || !(dot(q, q) < square((1 - fraction) * decrement()))) return false;
  move_members(x, z_.data(), 1, {1, -1});
  q_ = std::move(q);
  remove(blocked);
  return true;
}

Index SupportFactor::batch_size() const {
  if (size() < 256) return size() < 64 ? 4 : 6;
  return size() < 1024 ? 12 : kMostBatch;
}

void SupportFactor::prepare(const HessianView& hessian, IndexSpan batch) {
  for (Index c = 0; c < std::ssize(batch); ++c)
    hessian.gather(batch[c], members_, batch_.column(c));
  factor_.forward(batch_.columns(0, std::ssize(batch)));
  appended_.clear();
}

Candidate SupportFactor::examine(const Iterate& x, const HessianView& hessian, Index j,
                                 Index place) {
  double* row = batch_.column(place);
  Index i = size() - std::ssize(appended_);
  hessian.gather(j, IndexSpan(members_).subspan(i), row + i);
  for (const double* newer : appended_) {
    row[i] = (row[i] - dot(newer, row, i)) / newer[i];
    ++i;
  }
  const double diagonal = x.quadratic.curvature(j) + x.term(j).l2;
  return {.column = j,
          .row = row,
          .curvature = diagonal - dot(row, row, size()),
          .slope = x.slope[j] - dot(row, q_.data(), size()),
          .magnitude = x.quadratic.active_norm(j),
          .error = kEpsilon * diagonal,
          .accuracy = fidelity_ == Fidelity::model ? kIteratedAccuracy : kExactAccuracy};
}

// Sets the candidate's magnitude from z, and returns the like sum for the rounding of its pivot.
double SupportFactor::sum_magnitudes(const Iterate& x, Candidate& candidate) const {
  candidate.magnitude = x.quadratic.active_norm(candidate.column);
  double stacked = stacked_norm(x, candidate.column);
  for (Index i = 0; i < size(); ++i) {
    candidate.magnitude += std::abs(z_[i]) * x.quadratic.active_norm(members_[i]);
    stacked += std::abs(z_[i]) * stacked_norm(x, members_[i]);
  }
  return stacked;
}

void SupportFactor::regress(const Iterate& x, Candidate& candidate) {
  std::copy_n(candidate.row, size(), z_.begin());
  factor_.backward(z_.data());
  candidate.error = kEpsilon * square(sum_magnitudes(x, candidate));
}

// Gram-Schmidt with reorthogonalisation, on the implicit basis A_F L'^-1.
void SupportFactor::refine_pivot(const Iterate& x, Candidate& candidate) {
  constexpr int kMostPasses = 5;
  // A pass is the last once the members span less than this share of what it started from.
  constexpr double kLeastOverlap = 1e-4;
  refined_pivots.count();
  const Index k = size();
  Indices columns = members_;
  columns.push_back(candidate.column);
  Vector correction(whole_lines(k + 1));
  for (int pass = 0; pass < kMostPasses; ++pass) {
    z_[k] = -1;
    double length = x.quadratic.hessian_product(columns, z_.data(), correction.data());
    for (Index i = 0; i <= k; ++i) {
      const double l2 = x.term(columns[i]).l2;
      length += l2 * square(z_[i]);
      if (i < k) correction[i] += l2 * z_[i];
    }
    factor_.forward(correction.data());
    const double overlap = dot(correction.data(), correction.data(), k);
    candidate.curvature = std::max(length - overlap, 0.0);
    for (Index i = 0; i < k; ++i) candidate.row[i] -= correction[i];
    // Were z corrected apart from the row, their roundings would differ by more than the pivot.
    std::copy_n(candidate.row, k, z_.begin());
    factor_.backward(z_.data());
    candidate.error = square(rounding_ * sum_magnitudes(x, candidate));
    if (overlap <= kLeastOverlap * length || kIteratedAccuracy * length <= candidate.error) break;
  }
  candidate.slope = x.slope[candidate.column] - dot(candidate.row, q_.data(), k);
  candidate.accuracy = kIteratedAccuracy;
  candidate.is_refined = true;
}

void SupportFactor::append(const Iterate& x, const Candidate& candidate, Piece piece) {
  const Index j = candidate.column;
  appended_pivots.count();
  const double pivot = candidate.row[size()] = std::sqrt(candidate.curvature);
  q_[size()] = (candidate.slope - x.term(j).l2 * x.beta[j] - piece.l1_slope) / pivot;
  factor_.append(candidate.row, pivot);
  appended_.push_back(candidate.row);
  members_.push_back(j);
  pieces_.push_back(piece);
  refined_.push_back(candidate.is_refined ? 1 : 0);
  is_member_[j] = 1;
}

}  // namespace regfast
