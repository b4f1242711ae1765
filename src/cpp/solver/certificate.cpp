#include "solver/certificate.hpp"

#include <algorithm>
#include <utility>

namespace regfast {
namespace {

// A solve aims for the floor, and passes within this multiple of it.
constexpr double kFloorMargin = 16;
// A penalty smaller than its column's floor is no fair yardstick. The floor then reads as this.
constexpr double kFloorReading = 1e-4;

// The gap to the dual point `shrink` times the residual, with the L2 penalty as extra rows.
// A column without an L1 penalty adds what it could gain alone, which its L2 penalty bounds.
double duality_gap(const Iterate& x, IndexSpan columns, double loss, double shrink) {
  double gap = 0;
  for (const Index j : columns) {
    Term term = x.term(j);
    const double b = x.beta[j];
    const double smooth = x.slope[j] - std::exchange(term.l2, 0) * b;
    const double l2 = x.term(j).l2;
    loss += l2 * b * b / 2;
    const double excess = term.push(b, shrink * smooth).amount - kFloorMargin * x.floor(j);
    if (excess <= 0) continue;
    gap += term.l1 > 0 ? excess * std::abs(b)
                       : excess * (excess / (l2 > 0 ? l2 : x.quadratic.curvature(j))) / 2;
  }
  return gap + square(1 - shrink) * loss;
}

}  // namespace

double Violation::excess() const { return amount - kFloorMargin * floor; }

double Violation::relative() const {
  if (amount == 0) return 0;
  const double reading = amount / std::max(yardstick, kFloorMargin * floor / kFloorReading);
  return excess() > 0 && yardstick > 0 ? std::max(reading, excess() / yardstick) : reading;
}

Certificate certify(Iterate& x, IndexSpan columns, double tolerance, bool is_final) {
  Certificate certificate{.loss = x.quadratic.loss()};
  const bool fits_exactly = 2 * certificate.loss <= square(x.noise());
  double shrink = 1;
  for (const Index j : columns) {
    const Push push = x.push(j);
    const double floor = x.floor(j);
    if (push.amount <= -floor) continue;
    if (!fits_exactly && x.is_idle(j) && x.is_in_doubt(j, push)) certificate.has_doubt = true;
    if (push.amount <= 0) continue;
    const Violation violation{push.amount, x.yardstick(j), floor};
    if (const double kkt = violation.relative(); !(kkt <= certificate.kkt)) certificate.kkt = kkt;
    certificate.excess = std::max(certificate.excess, violation.excess() / violation.yardstick);
    if (!(push.amount <= floor)) certificate.is_exact = false;
    if (!violation.is_within(tolerance)) certificate.converged = false;
    const double l1 = x.term(j).l1;
    if (l1 > 0 && violation.excess() > 0 && x.beta[j] * push.direction >= 0) {
      shrink = std::min(shrink, l1 / (l1 + violation.excess()));
    }
  }
  if (certificate.is_exact || !(certificate.converged || is_final)) return certificate;
  certificate.gap = duality_gap(x, columns, certificate.loss, shrink);
  // scikit-learn's test. Only bounds that exclude zero can make the loss exceed |y|^2.
  const double scale = std::max(square(x.quadratic.target_norm()), certificate.loss);
  if (certificate.gap > tolerance * scale) certificate.converged = false;
  return certificate;
}

}  // namespace regfast
