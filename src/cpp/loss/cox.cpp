#include "loss/cox.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/kernels.hpp"

namespace regfast {
namespace {

// One term of the loss: weight log((S + f D) / (f W)).
struct Factor {
  Index time;
  double weight;
  double fraction;  // f
  double at_risk;   // S + f D
  double perfect;   // f W
};

// Calls visit(factor) for each factor of the partial likelihood. Breslow has one a time.
template <class Visit>
void for_factors(const Timeline& timeline, const double* weights, const RiskSets& sets,
                 bool is_efron, Visit visit) {
  Vector died(timeline.times.size(), 0.0);
  Indices counts(died.size(), 0);
  for (const auto [row, t] : timeline.deaths) {
    died[t] += weights[row];
    counts[t] += weights[row] > 0 ? 1 : 0;
  }
  const Vector sums = sets.sums(nullptr);
  for (Index t = 0; t < std::ssize(died); ++t) {
    if (counts[t] == 0) continue;
    const Index m = is_efron ? counts[t] : 1;
    const double each = 1 / real(m);
    for (Index k = m; k > 0; --k) {
      const double f = real(k) * each;
      visit(Factor{t, died[t] * each, f, sums[2 * t] + f * sums[2 * t + 1], f * died[t]});
    }
  }
}

// diag(c) - R'M R, where M has a block of two by two for the survivors and deaths of each time.
class CoxCurvature final : public Curvature {
 public:
  CoxCurvature(const Timeline& timeline, const double* weights, const double* eta, bool is_efron,
               Array diagonal)
      : sets_(timeline, weights, eta),
        blocks_(timeline.times.size()),
        diagonal_(std::move(diagonal)) {
    for_factors(timeline, weights, sets_, is_efron, [&](const Factor& factor) {
      const double entry = factor.weight / factor.at_risk / factor.at_risk;
      Symmetric& block = blocks_[factor.time];
      block.survivors += entry;
      block.mixed += entry * factor.fraction;
      block.deaths += entry * square(factor.fraction);
    });
  }

  void apply(Block v) const override {
    Vector h = sets_.sums(v.data);
    for (Index t = 0; t < std::ssize(blocks_); ++t) {
      const double survivors = h[2 * t];
      const double deaths = h[2 * t + 1];
      h[2 * t] = -(blocks_[t].survivors * survivors + blocks_[t].mixed * deaths);
      h[2 * t + 1] = -(blocks_[t].mixed * survivors + blocks_[t].deaths * deaths);
    }
    for (Index i = 0; i < v.rows; ++i) v.data[i] *= diagonal_.data[i];
    sets_.spread(h, v.data);
  }

  ConstBlock diagonal() const override { return diagonal_; }

 private:
  struct Symmetric {
    double survivors = 0;
    double mixed = 0;
    double deaths = 0;
  };

  RiskSets sets_;
  std::vector<Symmetric> blocks_;
  Array diagonal_;
};

const Family family("cox", Family::of<Cox>);

}  // namespace

const Timeline& Cox::timeline(ConstBlock y) const {
  return timeline_.get([&] { return std::make_unique<Timeline>(y); });
}

double Cox::evaluate(Responses rows, ConstBlock eta, Derivatives out) const {
  const Timeline& line = timeline(rows.y);
  const RiskSets sets(line, rows.weights, eta.data);
  // Tied deaths add terms that are alike, whose rounding errors do not cancel.
  std::vector<CompensatedSum> totals(2 * line.times.size());
  Vector logs(line.deaths.size());
  Vector weights(line.deaths.size());
  Index count = 0;
  for_factors(line, rows.weights, sets, is_efron_, [&](const Factor& factor) {
    const double hazard = factor.weight / factor.at_risk;
    totals[2 * factor.time] += hazard;
    totals[2 * factor.time + 1] += hazard * factor.fraction;
    logs[count] = factor.at_risk / factor.perfect;
    weights[count++] = factor.weight;
  });
  kernels().log(logs.data(), count, logs.data());
  const double of_risk_sets = dot(logs.data(), weights.data(), count);

  Vector hazards(totals.size());
  std::ranges::transform(totals, hazards.begin(), &CompensatedSum::value);
  double* expected = out.curvatures.data;
  std::fill_n(expected, rows.size(), 0.0);
  sets.spread(hazards, expected);
  for (Index i = 0; i < rows.size(); ++i) out.slopes.data[i] = -expected[i];
  for (Index k = 0; k < std::ssize(line.deaths); ++k) {
    const auto [row, t] = line.deaths[k];
    out.slopes.data[row] += weights[k] = rows.weights[row];
    logs[k] = weights[k] > 0 ? sets.levels()[t] - eta.data[row] : 0;
  }
  return of_risk_sets + dot(logs.data(), weights.data(), std::ssize(logs));
}

std::unique_ptr<Curvature> Cox::curvature(Responses rows, ConstBlock eta,
                                          Array diagonal_part) const {
  return std::make_unique<CoxCurvature>(timeline(rows.y), rows.weights, eta.data, is_efron_,
                                        std::move(diagonal_part));
}

void Cox::log_hazards(Responses rows, const double* eta, double* out) const {
  const Timeline& line = timeline(rows.y);
  const RiskSets sets(line, rows.weights, eta);
  const Index count = std::ssize(line.times);
  std::fill_n(out, count, 0.0);
  for_factors(line, rows.weights, sets, is_efron_,
              [&](const Factor& factor) { out[factor.time] += factor.weight / factor.at_risk; });
  kernels().log(out, count, out);
  for (Index t = 0; t < count; ++t) out[t] -= sets.levels()[t];
}

}  // namespace regfast
