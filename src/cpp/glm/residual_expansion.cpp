// The expansion of a wide or sparse GLM. It keeps the quadratic's slopes in the linear predictors,
// u = u_centre - W eta_move, so that a coefficient's slope is one product with its column.
//
// The model's loss follows from u if the loss is row-wise. Otherwise eta_move is kept beside u.
#include <algorithm>
#include <utility>

#include "core/cost.hpp"
#include "core/run.hpp"
#include "core/trace.hpp"
#include "glm/class_blocks.hpp"
#include "glm/moving_slopes.hpp"
#include "glm/rough_pass.hpp"
#include "glm/row_expansion.hpp"
#include "linalg/kernels.hpp"
#include "linalg/products.hpp"
#include "quadratic/hessian_cache.hpp"

namespace regfast {
namespace {

Trace residual_expansions("row slopes");

class ResidualExpansion final : public RowExpansion {
 public:
  ResidualExpansion(const Glm& glm, Evaluation null, Vector intercepts)
      : RowExpansion(glm, std::move(null), std::move(intercepts)),
        x_(glm.x),
        p_(x_.cols()),
        classes_(glm.predictors),
        state_(glm.rows(), glm.loss().is_row_wise() ? classes_ : 2 * classes_),
        u_(state_.columns(0, classes_)),
        slopes_(whole_lines(size()), 0.0),
        cache_(size()) {}

  // Class by class, each after its intercept, which follows the others if it is among them.
  void arrange(Indices& columns) override {
    const auto key = [&](Index j) {
      return j < glm().first_intercept() ? j : (j - glm().first_intercept()) * p_;
    };
    std::ranges::sort(columns, {}, [&](Index j) { return std::pair(key(j), -j); });
    std::ranges::fill(follows_, 0);
    for (const Index j : columns) {
      if (j >= glm().first_intercept())
        follows_[j - glm().first_intercept()] = can_follow() ? 1 : 0;
    }
  }

  void move(Index j, double step) override {
    const PredictorColumn z = glm().column(j);
    if (couples_rows()) {
      row_curvature().add_product(-step, z, slopes_now());
      z.add_to(step, kept_move());
    } else {
      moving().move(z, mean(j, z), step);
    }
  }

  double coordinate_curvature(Index j) const override {
    constexpr double kLeastShare = 1e-6;  // of the curvature, that centring may leave
    const PredictorColumn z = glm().column(j);
    if (j >= glm().first_intercept() || mean(j, z) == 0) return curvature(j);
    return std::max(curvature(j) - moving_.total(z.predictor) * square(means_[j]),
                    kLeastShare * curvature(j));
  }

  void follow(double* beta) override {
    if (!has_u_ || !can_follow()) return;
    slopes_now();
    for (Index k = 0; k < classes_; ++k)
      beta[glm().first_intercept() + k] += std::exchange(moving_.followed()[k], 0);
  }

  // It stands for the columns about their means, which go through the intercepts.
  Preconditioner preconditioner(IndexSpan columns, const Vector& l2) override {
    // A penalised intercept may not follow a sweep across its kink, but here its sign is held.
    const std::vector<char> in_sweeps = follows_;
    if (!couples_rows() && std::ranges::count(columns, glm().first_intercept()) > 0)
      follows_[0] = 1;
    Vector means(columns.size(), 0.0);
    Indices intercepts(columns.size());  // the place of each one's own
    for (Index k = 0, place = 0; k < std::ssize(columns); intercepts[k++] = place) {
      const Index j = columns[k];
      if (j >= glm().first_intercept()) place = k;
      if (j < glm().first_intercept() && columns[place] == glm().first_intercept() + j / p_)
        means[k] = mean(j, glm().column(j));
    }
    const Preconditioner centred = centred_preconditioner(columns, l2);
    follows_ = in_sweeps;
    return [means, intercepts, centred](double* v) {
      for (Index k = 0; k < std::ssize(means); ++k) v[k] -= means[k] * v[intercepts[k]];
      centred(v);
      for (Index k = 0; k < std::ssize(means); ++k) v[intercepts[k]] -= means[k] * v[k];
    };
  }

  void rough_product(IndexSpan columns, const double* z, double* out) override {
    if (!is_rough(columns)) {
      hessian_product(columns, z, out);
      return;
    }
    if (!rough_pass_) rough_pass_.emplace(glm(), all_indices(u_.rows));
    const Vector product =
        rough_pass_->hessian_times(*row_curvature().by_row(), scattered(columns, z));
    std::ranges::transform(columns, out, [&](Index j) { return product[j]; });
  }

  // That of many classes is dearer to copy than to compute.
  std::span<double> state() override {
    if (classes_ > 1 && !couples_rows()) return {};
    slopes_now();
    return {state_.data, state_.data + state_.stride * state_.cols};
  }

  double loss() override {
    if (is_at_centre()) return centre_loss();
    const ConstBlock start = centre().slopes;
    const ConstBlock u = slopes_now();
    if (!couples_rows()) return centre_loss() + row_curvature().by_row()->loss_change(start, u);
    double gain = 0;  // the move times the mean of the slopes at its ends
    for (Index k = 0; k < classes_; ++k) {
      const double* move = kept_move().column(k);
      gain += (dot(move, start.column(k), u.rows) + dot(move, u.column(k), u.rows)) / 2;
    }
    return centre_loss() - gain;
  }

  double slope(Index j) override {
    if (couples_rows()) return correlate(j, slopes_now());
    const PredictorColumn z = glm().column(j);
    return moving().slope(z, j < glm().first_intercept() ? mean(j, z) : 0);
  }
  double centre_slope(Index j) override { return correlate(j, centre().slopes); }

  void slopes(IndexSpan columns, double* out) override {
    if (has_all_slopes_ || 2 * std::ssize(columns) > size()) {
      const Vector& all = all_slopes();
      std::ranges::transform(columns, out, [&](Index j) { return all[j]; });
    } else {
      glm().correlate(columns, slopes_to_read(), out);
    }
  }

  const Vector& all_slopes() override {
    if (has_all_slopes_) return slopes_;
    is_at_centre() ? correlate_centre(slopes_.data())
                   : glm().correlate(slopes_now(), slopes_.data());
    has_all_slopes_ = true;
    return slopes_;
  }

  SlopeBounds slope_bounds() override {
    if (has_all_slopes_ || screens_++ < tuning::kExactScreens) return exact_slope_bounds();
    double scale = 0;
    for (Index k = 0; k < classes_; ++k) {
      const auto known =
          x_.estimate_dots(glm().origin(), slopes_to_read().column(k), &slopes_[k * p_]);
      if (!known) return exact_slope_bounds();
      if (std::ssize(radii_) == k * p_)
        radii_.insert(radii_.end(), known->radius, known->radius + p_);
      scale = std::max(scale, known->scale);
    }
    for (Index j = glm().first_intercept(); j < size(); ++j)
      slopes_[j] = correlate(j, slopes_to_read());
    radii_.resize(slopes_.size(), 0.0);
    return {slopes_.data(), {radii_.data(), scale}};
  }

  HessianView hessian(IndexSpan columns) override {
    return cache_.view(columns, [&](IndexSpan known, Block entries) {
      is_diagonal() ? fill_by_cross(known, entries) : fill_by_dots(known, entries);
    });
  }

  double hessian_product(IndexSpan columns, const double* z, double* out) override {
    const Array image(u_.rows, classes_);
    glm().predict(columns, z, image);
    row_curvature().apply(image);
    glm().correlate(columns, image, out);
    return dot(z, out, std::ssize(columns));
  }

  double product_cost(IndexSpan columns) const override {
    const double by_columns = 2 * reading_cost(columns) + coupling_cost();
    return is_rough(columns) ? glm().whole_product_cost() : by_columns;
  }
  Index entries() const override { return x_.entries(); }
  bool affords_factor() const override { return x_.is_dense(); }
  RowExpansion* as_matrix_free() override { return this; }
  bool may_saturate() const override { return 2 * size() > u_.rows; }
  double update_cost(Index j) const override {
    return (classes_ > 1 ? 3 : 2) * column_cost(j) + coupling_cost();
  }

  double hessian_cost(IndexSpan columns) const override {
    const auto reading = cache_.reading(columns, [&](Index j) { return column_cost(j); });
    if (is_diagonal())
      return x_.cross_cost(reading.known, reading.added, std::ssize(columns), reading.count);
    const double rows = real(u_.rows * classes_) * cost::kCached + coupling_cost();
    return real(reading.count) * (reading.known + reading.added / 2 + rows);
  }

  double renewal_cost(IndexSpan working) const override {
    return real(std::ssize(working)) / tuning::kColumnsPerStepCost;
  }

 protected:
  void on_jump(bool is_new_centre) override {
    RowExpansion::on_jump(is_new_centre);
    has_u_ = has_all_slopes_ = false;
    moving_.abandon();
  }

  void on_prepare(IndexSpan working, bool is_new) override {
    RowExpansion::on_prepare(working, is_new);
    if (is_new) {
      ++renewal_;
      cache_.clear();
      if (!couples_rows()) moving_.set_curvature(*row_curvature().by_row());
    }
    if (working.empty()) return;
    renewals_.resize(size(), -1);
    Indices stale;
    std::ranges::copy_if(working, std::back_inserter(stale), [&](Index j) {
      return std::exchange(renewals_[j], renewal_) != renewal_;
    });
    if (stale.empty()) return;
    if (couples_rows()) {
      const Array image(u_.rows, classes_);
      for (const Index j : stale) {
        checkpoint();
        write_image(j, image);
        renew_curvature(j, std::max(correlate(j, image), 0.0));
      }
      return;
    }
    means_.resize(size());
    const auto sums = glm().power_sums(stale, row_curvature().diagonal());
    for (Index k = 0; k < std::ssize(stale); ++k) {
      renew_curvature(stale[k], sums[k].squares);
      means_[stale[k]] = sums[k].linear / moving_.total(glm().column(stale[k]).predictor);
    }
  }

 private:
  bool couples_rows() const { return state_.cols > classes_; }
  // What a product with the curvature costs beyond reading a column.
  double coupling_cost() const {
    return couples_rows() ? real(u_.rows * classes_) * cost::kLoss : 0;
  }
  Preconditioner centred_preconditioner(IndexSpan columns, const Vector& l2) {
    if (classes_ == 1 || !x_.is_dense() || p_ > std::min(tuning::kMostBlockColumns, u_.rows / 2))
      return Quadratic::preconditioner(columns, l2);
    if (correlations_.cols == 0) correlations_ = shrunk_correlations(glm());
    Vector diagonal(columns.size());
    std::ranges::transform(columns, diagonal.begin(),
                           [&](Index j) { return norm(j) > 0 ? coordinate_curvature(j) : 0; });
    return [blocks = std::make_shared<ClassBlocks>(glm(), correlations_, columns, diagonal, l2)](
               double* slopes) { blocks->solve(slopes); };
  }

  // In single precision, both products with all of X cost what one does in double.
  bool is_rough(IndexSpan columns) const {
    return x_.is_dense() && classes_ >= kLine && !couples_rows() &&
           glm().whole_product_cost() < reading_cost(columns);
  }
  bool can_follow() const { return glm().has_free_intercept() && !couples_rows(); }
  double mean(Index j, const PredictorColumn& z) const {
    return follows_[z.predictor] != 0 ? means_[j] : 0;
  }
  bool is_diagonal() const { return classes_ == 1 && !couples_rows(); }
  Block kept_move() const { return state_.columns(classes_, classes_); }

  double correlate(Index j, ConstBlock v) const {
    const PredictorColumn z = glm().column(j);
    return z.x.dot(z.j, z.origin, v.column(z.predictor));
  }

  // W z_j, for a W that couples rows.
  void write_image(Index j, Block out) const {
    fill(out, 0);
    glm().column(j).add_to(1, out);
    row_curvature().apply(out);
  }

  double column_cost(Index j) const {
    return j < glm().first_intercept() ? x_.column_cost(glm().column(j).j)
                                       : real(u_.rows) * cost::kCached;
  }
  double reading_cost(IndexSpan columns) const {
    double total = 0;
    for (const Index j : columns) total += column_cost(j);
    return total;
  }

  // The upper triangle of the last columns of the Hessian.
  void fill_by_dots(IndexSpan known, Block entries) const {
    const Index added = entries.cols;
    const Index first = entries.rows - added;
    parallel_ranges(added, kLine, reading_cost(known) * real(added) / 2,
                    [&](Index top, Index count) {
                      const Array product(u_.rows, classes_);
                      for (Index c = first + top; c < first + top + count; ++c) {
                        std::fill_n(product.data, product.stride * classes_, 0.0);
                        row_curvature().add_product(1, glm().column(known[c]), product);
                        glm().correlate(known.first(c + 1), product, entries.column(c - first));
                      }
                    });
  }

  // The same for a diagonal W, where it is X'W X bordered by the intercept.
  void fill_by_cross(IndexSpan known, Block entries) {
    if (std::exchange(memo_evictions_, cache_.evictions()) != cache_.evictions()) memo_.columns = 0;
    const Index first = entries.rows - entries.cols;
    const Index border = std::ranges::find(known, p_) - known.begin();
    Indices columns(known.begin(), known.end());
    std::erase(columns, p_);
    const Index k = std::ssize(columns);
    const Array products(k, k - (border < first ? first - 1 : first));
    if (products.cols > 0)
      x_.cross(columns, glm().origin(), row_curvature().by_row()->entries(0, 0), memo_, products);
    const auto place = [&](Index i) { return i < border ? i : i + 1; };
    for (Index c = k - products.cols; c < k; ++c) {
      for (Index r = 0; r <= c; ++r)
        entries(place(r), place(c) - first) = products(r, c - k + products.cols);
    }
    if (border == entries.rows) return;
    const Index top = border < first ? first : 0;
    Vector sums(entries.rows - top);
    glm().correlate(known.subspan(top), row_curvature().diagonal(), sums.data());
    for (Index i = top; i < entries.rows; ++i)
      entries(std::min(i, border), std::max(i, border) - first) = sums[i - top];
  }

  bool is_at_centre() const { return !has_u_ && moved().empty(); }
  ConstBlock slopes_to_read() {
    return is_at_centre() ? ConstBlock(centre().slopes) : slopes_now();
  }

  MovingSlopes& moving() {
    if (!has_u_) slopes_now();
    has_all_slopes_ = false;
    return moving_;
  }

  // The slopes of the rows, about to be changed.
  Block slopes_now() {
    has_all_slopes_ = false;
    moving_.settle();
    if (std::exchange(has_u_, true)) return u_;
    fill(state_.part(u_.rows, 0, state_.stride - u_.rows, state_.cols), 0);  // which `state` shows
    copy(centre().slopes, u_);
    if (couples_rows()) fill(kept_move(), 0);
    if (!moved().empty()) {
      const Array product = copy_of(eta_move());
      if (couples_rows()) copy(product, kept_move());
      row_curvature().apply(product);
      add_scaled(-1, product, u_);
    }
    return u_;
  }

  const Matrix& x_;
  Index p_;
  Index classes_;
  Array state_;
  Block u_;
  bool has_u_ = false;
  MovingSlopes moving_{u_};
  Array correlations_;
  std::optional<RoughPass> rough_pass_;
  Vector means_;  // of the columns, under the curvature
  std::vector<char> follows_ = std::vector<char>(classes_, 0);

  Vector slopes_;
  Vector radii_;
  bool has_all_slopes_ = false;
  int screens_ = 0;

  Index renewal_ = 0;
  Indices renewals_;  // at which each curvature was last computed
  HessianCache cache_;
  CrossMemo memo_;
  Index memo_evictions_ = 0;
};

}  // namespace

std::unique_ptr<Expansion> residual_expansion(const Glm& glm, Evaluation null, Vector intercepts) {
  residual_expansions.count();
  return std::make_unique<ResidualExpansion>(glm, std::move(null), std::move(intercepts));
}

}  // namespace regfast
