#include "quadratic/stacked.hpp"

#include "core/run.hpp"
#include "linalg/products.hpp"
#include "quadratic/hessian_cache.hpp"

namespace regfast {
namespace {

using Targets = std::vector<std::unique_ptr<Quadratic>>;

Vector curvatures_of(const Targets& targets) {
  Vector all;
  for (const auto& target : targets) {
    for (Index j = 0; j < target->size(); ++j) all.push_back(target->curvature(j));
  }
  return all;
}

double norm_of(const Targets& targets) {
  double squares = 0;
  for (const auto& target : targets) squares += square(target->target_norm());
  return std::sqrt(squares);
}

class Stacked final : public Quadratic {
 public:
  explicit Stacked(Targets targets)
      : Quadratic(curvatures_of(targets), norm_of(targets)),
        targets_(std::move(targets)),
        p_(first().size()),
        shares_(targets_.size()),
        slopes_(whole_lines(size()), 0.0),
        cache_(size()) {}

  Quadratic& one_target() override { return first(); }

  void set(IndexSpan support, const double* coefs) override {
    for_targets(support, coefs, nullptr,
                [](Quadratic& target, Share& own) { target.set(own.columns, own.values.data()); });
  }
  double slope(Index j) override { return targets_[j / p_]->slope(j % p_); }
  void move(Index j, double step) override { targets_[j / p_]->move(j % p_, step); }
  std::span<double> state() override { return {}; }  // Only sweeps ask, and none runs on this.

  double loss() override {
    double total = 0;
    for (const auto& target : targets_) total += target->loss();
    return total;
  }

  void slopes(IndexSpan columns, double* out) override {
    for_targets(columns, nullptr, out, [](Quadratic& target, Share& own) {
      target.slopes(own.columns, own.results.data());
    });
  }

  const Vector& all_slopes() override {
    for (Index k = 0; k < std::ssize(targets_); ++k)
      std::copy_n(targets_[k]->all_slopes().begin(), p_, &slopes_[k * p_]);
    return slopes_;
  }

  SlopeBounds slope_bounds() override {
    radii_.resize(slopes_.size(), 0.0);
    parallel_for(std::ssize(targets_), real(size()) * update_cost(0) / kLine, [&](Index k) {
      const auto [estimate, uncertainty] = targets_[k]->slope_bounds();
      std::copy_n(estimate, p_, &slopes_[k * p_]);
      for (Index j = 0; j < p_; ++j) radii_[k * p_ + j] = uncertainty.scale * uncertainty.radius[j];
    });
    return {slopes_.data(), {radii_.data(), 1}};
  }

  // Only the few columns without a penalty are asked for in this form.
  HessianView hessian(IndexSpan columns) override {
    return cache_.view(columns, [&](IndexSpan known, Block entries) {
      Indices own(known.size());
      std::ranges::transform(known, own.begin(), [&](Index j) { return j % p_; });
      Indices distinct = own;
      std::ranges::sort(distinct);
      distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
      const HessianView block = first().hessian(distinct);
      for (Index c = 0, last = entries.rows - entries.cols; c < entries.cols; ++c, ++last) {
        block.gather(own[last], own, entries.column(c));
        for (Index r = 0; r < entries.rows; ++r)
          entries(r, c) *= known[r] / p_ == known[last] / p_ ? 1 : 0;
      }
    });
  }

  bool has_accurate_products() const override { return first().has_accurate_products(); }
  double hessian_product(IndexSpan columns, const double* z, double* out) override {
    for_targets(columns, z, out, [](Quadratic& target, Share& own) {
      own.length = target.hessian_product(own.columns, own.values.data(), own.results.data());
    });
    return std::transform_reduce(shares_.begin(), shares_.end(), 0.0, std::plus(),
                                 std::mem_fn(&Share::length));
  }
  void rough_product(IndexSpan columns, const double* z, double* out) override {
    for_targets(columns, z, out, [](Quadratic& target, Share& own) {
      target.rough_product(own.columns, own.values.data(), own.results.data());
    });
  }

  bool may_saturate() const override { return first().may_saturate(); }
  bool affords_factor() const override { return first().affords_factor(); }
  Index entries() const override { return first().entries(); }
  double update_cost(Index j) const override { return first().update_cost(j % p_); }
  double hessian_cost(IndexSpan /*columns*/) const override { return kInfinity; }

 private:
  // One target's part of a list of coefficients.
  struct Share {
    Indices columns;
    Indices places;
    Vector values;
    Vector results;
    double length = 0;
  };

  Quadratic& first() const { return *targets_[0]; }

  // Deals out the coefficients with any values, and collects any results.
  template <class Visit>
  void for_targets(IndexSpan some, const double* values, double* out, Visit visit) {
    for (Share& share : shares_) {
      share.columns.clear();
      share.places.clear();
      share.values.clear();
    }
    for (Index place = 0; place < std::ssize(some); ++place) {
      const Index k = some[place] / p_;
      shares_[k].columns.push_back(some[place] - k * p_);
      shares_[k].places.push_back(place);
      if (values != nullptr) shares_[k].values.push_back(values[place]);
    }
    const double work = some.empty() ? 0 : real(std::ssize(some)) * update_cost(some[0]) / 2;
    parallel_for(std::ssize(targets_), work, [&](Index k) {
      Share& own = shares_[k];
      own.results.resize(own.columns.size());
      visit(*targets_[k], own);
      for (Index c = 0; out != nullptr && c < std::ssize(own.places); ++c)
        out[own.places[c]] = own.results[c];
    });
  }

  Targets targets_;
  Index p_;
  std::vector<Share> shares_;
  Vector slopes_;
  Vector radii_;
  HessianCache cache_;
};

}  // namespace

std::unique_ptr<Quadratic> stacked(std::vector<std::unique_ptr<Quadratic>> targets) {
  return std::make_unique<Stacked>(std::move(targets));
}

}  // namespace regfast
