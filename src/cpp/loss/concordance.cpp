#include "loss/concordance.hpp"

#include <algorithm>
#include <tuple>

#include "core/run.hpp"
#include "loss/risk_sets.hpp"

namespace regfast {
namespace {

// Weights by rank, in a tree of sums. Each is summed afresh from its two halves, so a row that
// leaves takes its rounding with it.
class RankSums {
 public:
  explicit RankSums(Index size) : size_(size), sums_(2 * size, 0.0) {}

  void set(Index rank, double weight) {
    sums_[size_ + rank] = weight;
    for (Index node = (size_ + rank) / 2; node > 0; node /= 2)
      sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  double total() const { return sums_[1]; }
  double below(Index rank) const {
    double sum = 0;
    for (Index first = size_, end = size_ + rank; first < end; first /= 2, end /= 2) {
      if (first % 2 == 1) sum += sums_[first++];
      if (end % 2 == 1) sum += sums_[--end];
    }
    return sum;
  }

 private:
  Index size_;
  Vector sums_;
};

// What happens at one time, in this order.
enum class Change : std::uint8_t { dies, is_compared, is_censored, enters };

}  // namespace

double concordance(Responses rows, const double* risks) {
  Indices order = all_indices(rows.size());
  std::ranges::sort(order, {}, [&](Index i) { return risks[i]; });
  Vector sorted(order.size());
  std::vector<std::tuple<double, double, Change, Index>> changes;
  for (Index rank = 0; rank < rows.size(); ++rank) {
    const Spell spell(rows.y, order[rank]);
    const auto add = [&](double time, Change change) {
      changes.emplace_back(spell.stratum, time, change, rank);
    };
    sorted[rank] = risks[order[rank]];
    add(spell.start, Change::enters);
    add(spell.time, spell.dies ? Change::dies : Change::is_censored);
    if (spell.dies) add(spell.time, Change::is_compared);
  }
  checkpoint();
  std::ranges::sort(changes);
  checkpoint();

  RankSums at_risk(rows.size());
  double concordant = 0;
  double pairs = 0;
  for (const auto& [stratum, time, change, rank] : changes) {
    const double weight = rows.weights[order[rank]];
    if (change != Change::is_compared) {
      at_risk.set(rank, change == Change::enters ? weight : 0);
      continue;
    }
    const auto [first, end] = std::ranges::equal_range(sorted, sorted[rank]);
    concordant +=
        weight * (at_risk.below(first - sorted.begin()) + at_risk.below(end - sorted.begin())) / 2;
    pairs += weight * at_risk.total();
  }
  return std::min(concordant / pairs, 1.0);
}

}  // namespace regfast
