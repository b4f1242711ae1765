// Cross-validation, and what Python needs to predict and to score the folds in its own way.
#include <deque>

#include "path/gaussian.hpp"
#include "path/glm.hpp"
#include "path/predictions.hpp"
#include "path/ridge.hpp"
#include "python/paths.hpp"

namespace regfast::python {
namespace {

using Labels = py::array_t<std::int32_t, py::array::c_style>;

// Where the paths of a validation ended. Python only hands it back.
struct Ends {
  std::vector<PathPoint> points;
};

// `kept` holds the arrays that the folds refer to.
Folds folds_of(py::handle splits, Index rows, std::vector<py::object>& kept) {
  if (py::isinstance<py::array>(splits))
    return Folds(span_of(kept.emplace_back(splits.cast<Labels>()).cast<Labels>()));
  std::vector<Folds::Split> pairs;
  for (const py::handle pair : splits) {
    const auto sides = pair.cast<py::tuple>();
    const auto side = [&](int k) {
      return span_of(kept.emplace_back(Integers(sides[k])).cast<Integers>());
    };
    pairs.push_back({side(0), side(1)});
  }
  return {std::move(pairs), rows};
}

// Holds the scorer by reference, so that copies need no GIL.
std::optional<RidgeScoring> ridge_scoring_of(py::handle spec, Index rows) {
  if (spec.is_none()) return std::nullopt;
  RidgeScoring scoring{spec.attr("batch"_key).cast<Index>(), weights_of(spec, rows),
                       spec.attr("by_class"_key).cast<bool>(), nullptr};
  if (const py::object scorer = spec.attr("custom"_key); !scorer.is_none()) {
    scoring.custom = [custom = py::handle(scorer)](Index fold, Index first, ConstBlock coefs,
                                                   const Vector& intercepts) {
      const GilHold hold;
      const Doubles errors = call_back(
          custom, py::make_tuple(fold, first, as_rows(coefs), collect<double>(intercepts)));
      return Vector(errors.data(), errors.data() + errors.size());
    };
  }
  return scoring;
}

// Empties the validation as it goes, so that no path is held twice.
py::dict arrays_of(Validation& validation, Index gammas) {
  Index length = std::ssize(validation.path.points);
  for (const FoldFit& fit : validation.folds) length = std::max(length, std::ssize(fit.errors));
  const Array errors(length, std::ssize(validation.folds),
                     std::numeric_limits<double>::quiet_NaN());
  const Array relaxed_errors(gammas * length, errors.cols,
                             std::numeric_limits<double>::quiet_NaN());
  py::list fold_paths;
  for (Index fold = 0; fold < errors.cols; ++fold) {
    const FoldFit fit = std::move(validation.folds[fold]);
    std::ranges::copy(fit.errors, errors.column(fold));
    std::ranges::copy(fit.relaxed_errors, relaxed_errors.column(fold));
    fold_paths.append(python::arrays_of({&fit.path, 1}));
  }
  return py::dict("path"_a = python::arrays_of({&validation.path, 1}), "fold_paths"_a = fold_paths,
                  "errors"_a = as_rows(errors), "relaxed_errors"_a = as_rows(relaxed_errors),
                  "held_out"_a = collect<double>(validation.held_out),
                  "ends"_a = Ends{std::move(validation.ends)});
}

ChunkedRows chunked_rows(const DataView& data, const LossView& loss) {
  if (!data.chunks || !loss.response) throw py::value_error("Only a GLM is fitted on chunks.");
  return {*data.x, *loss.response, data.weights, &*data.chunks};
}

py::list validate(py::handle data_spec, py::handle loss_spec, py::handle penalty_spec,
                  py::handle path_spec, py::handle fold_spec, const py::object& progress,
                  int threads) {
  const DataView data(data_spec);
  const LossView loss(loss_spec, data);
  const PathView path(penalty_spec, path_spec);

  // The folds list the rows, or the parts that stand for them.
  const auto part_weights = data_spec.attr("part_weights"_key).cast<std::optional<Doubles>>();
  const Weights of_parts =
      part_weights ? Weights::normalised(part_weights->data(), part_weights->size()) : Weights();
  const Weights& weights = part_weights ? of_parts : data.weights;
  std::vector<py::object> kept;
  const Folds folds = folds_of(fold_spec.attr("splits"_key), std::ssize(weights.values), kept);

  const auto l1_ratios = fold_spec.attr("l1_ratios"_key).cast<Doubles>();
  ValidationSpec spec{.l1_ratios = span_of(l1_ratios),
                      .sums_losses = fold_spec.attr("sums_losses"_key).cast<bool>(),
                      .fits_whole = fold_spec.attr("fits_whole"_key).cast<bool>(),
                      .is_scored = fold_spec.attr("is_scored"_key).cast<bool>(),
                      .keeps_fold_coefs = fold_spec.attr("keeps_fold_coefs"_key).cast<bool>(),
                      .starts = {}};
  if (const auto* ends = fold_spec.attr("starts"_key).cast<const Ends*>())
    spec.starts = ends->points;
  spec.gammas = fold_spec.attr("gammas"_key).cast<Vector>();
  std::deque<PathView> views;
  std::vector<PenaltySpec> penalties;
  for (const py::handle each : fold_spec.attr("penalties"_key))
    penalties.push_back(views.emplace_back(each, path_spec).spec.penalty);
  spec.penalties = penalties;
  auto ridge = ridge_scoring_of(fold_spec.attr("ridge"_key), data.y->rows());

  std::deque<DataView> trainings;
  std::deque<LossView> losses;
  std::vector<ChunkedRows> chunked;
  for (const py::handle each : data_spec.attr("trainings"_key)) {
    const DataView& rows = trainings.emplace_back(each);
    chunked.push_back(chunked_rows(rows, losses.emplace_back(loss_spec, rows)));
  }

  const auto learner = [&] {
    const bool intercept = loss.fit_intercept;
    const Index points = path.spec.grid.size();
    if (ridge) return ridge_learner(data.sample(), data.parts, intercept, std::move(*ridge));
    if (data.chunks) {
      chunked.push_back(chunked_rows(data, loss));
      return chunks_learner(chunked, intercept);
    }
    if (loss.response) return glm_learner(*data.x, *loss.response, weights, intercept);
    if (data.parts.empty()) return gaussian_learner(data.sample(), intercept, folds.size(), points);
    return moments_learner(data.sample(), data.parts, weights, intercept, points);
  };
  const auto work = [&] { return cross_validate(*learner(), weights, folds, path.spec, spec); };
  py::list results;
  for (Validation& validation : without_gil(threads, work, progress))
    results.append(arrays_of(validation, std::ssize(spec.gammas)));
  return results;
}

Doubles predictors(py::handle matrix, const Integers& chosen, const py::dict& fits, Index first,
                   Index count) {
  const auto x = matrix_of(matrix);
  const Path path = path_of(fits, first, count);
  const Indices rows(chosen.data(), chosen.data() + chosen.size());
  const Index width = std::ssize(path.points[0].intercepts);
  Doubles result({count, std::ssize(rows), width});
  const Block out = rows_of(result);
  without_gil(1, [&] {
    for_predictions(*x, rows, path, all_indices(count), [&](IndexSpan panel, Index k, Block eta) {
      const Index top = panel.data() - rows.data();
      transpose(eta, {out.column(k) + top * width, width, eta.rows, width});
    });
  });
  return result;
}

Doubles column_dots(py::handle matrix, const Doubles& vectors) {
  const auto x = matrix_of(matrix);
  const Vector origin(x->cols(), 0.0);
  const ConstBlock v = view_of(vectors);
  Doubles result({v.cols, x->cols()});
  const Block out = rows_of(result);
  without_gil(1, [&] { x->correlate(origin.data(), v, out); });
  return result;
}

double mean_deviance(py::handle data_spec, py::handle loss_spec) {
  const DataView data(data_spec);
  const LossView loss(loss_spec, data);
  const Indices rows = data.weights.positive_rows();
  const Array eta(std::ssize(rows), data.x->cols());
  for (Index k = 0; k < eta.cols; ++k) {
    for (Index r = 0; r < eta.rows; ++r) eta(r, k) = data.x->at(rows[r], k);
  }
  return without_gil(1, [&] { return deviance(loss.glm_response(), data.weights, rows, eta); });
}

}  // namespace

void bind_folds(py::module_& module) {
  const py::class_<Ends> ends(module, "Ends");
  module.def("cross_validate", validate, "data"_a, "loss"_a, "penalty"_a, "path"_a, "folds"_a,
             "progress"_a, "n_threads"_a);
  module.def("predictors", predictors, "X"_a, "rows"_a, "fits"_a, "first"_a, "count"_a);
  module.def("column_dots", column_dots, "X"_a, "vectors"_a);
  module.def("mean_deviance", mean_deviance, "data"_a, "loss"_a);
}

}  // namespace regfast::python
