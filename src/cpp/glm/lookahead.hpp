// Solves the coming alphas of a path together, so that each read of X serves them all.
//
// A window slides down the path. One pass gives the loss and the slopes at a trial point for each
// alpha in it, and a Corrector turns those into the next trials. An alpha leaves once it is within
// the tolerance, and takes its sums along, so the solver certifies it without a pass of its own.
// One that will not converge leaves as a guess, which Newton's method goes on from.
#pragma once

#include <deque>

#include "glm/newton.hpp"

namespace regfast {

// Some coefficients, and the loss there to first order.
struct Point {
  Vector coefs;
  Sums sums;
};

// One alpha on its way through the window.
class Stage {
 public:
  Stage(double alpha, std::shared_ptr<const Point> start) : alpha(alpha), best(std::move(start)) {}
  virtual ~Stage() = default;

  virtual double penalty(const Vector& coefs) const = 0;
  // Learns what it can from a trial, before that becomes the best point or is turned down.
  virtual void learn(const Point& point) = 0;
  // The violation at the best point, over the tolerance.
  virtual double measure() = 0;
  // The next trial.
  virtual Vector propose() = 0;

  const double alpha;
  std::shared_ptr<const Point> best;  // at first a neighbour's
  double objective = 0;
  double violation = kInfinity;
  double rate = 0;  // by which the last trial multiplied that
  Index trials = 0;
  int rejections = 0;  // in a row
};

// A method for the stages.
class Corrector {
 public:
  virtual ~Corrector() = default;

  // The alphas to advance on each pass, and the trials that one of them may take.
  virtual Index width() const = 0;
  virtual Index most_trials() const = 0;
  // The stage after the last one that it made, or after the start.
  virtual std::unique_ptr<Stage> enter(double alpha, std::shared_ptr<const Point> start) = 0;
  // Called before the open stages propose their trials. Tells whether they may do so on threads.
  virtual bool prepare(std::span<Stage* const> open) = 0;
  // Called once those trials have been judged.
  virtual void review(std::span<Stage* const> /*tried*/) {}
};

// The solver's own parts, which a corrector moves about as it likes.
struct Setting {
  Iterate& x;
  Expansion& model;
  Newton& newton;
  Stopping stopping;

  void place(double alpha, const Point& point) const {
    newton.place(alpha, point.coefs, point.sums, stopping);
  }
};

// For an expansion with the whole Hessian, and for one without. The second may be null.
std::unique_ptr<Corrector> chord_corrector(const Setting& setting);
std::unique_ptr<Corrector> lbfgs_corrector(const Setting& setting);

class Lookahead {
 public:
  // For these falling, positive alphas, from the solution at which the iterate stands.
  Lookahead(const Iterate& x, Expansion& model, std::unique_ptr<Corrector> corrector,
            Vector alphas);

  bool expects(double alpha) const {
    return next_ < std::ssize(alphas_) && alphas_[next_] == alpha &&
           failures_ < tuning::kMostLookaheadFailures;
  }
  // The point for the next alpha.
  std::shared_ptr<const Point> take();

 private:
  bool is_open(const Stage& stage) const {
    return stage.violation > 1 && stage.trials < corrector_->most_trials();
  }
  std::vector<Stage*> fill_window();
  void advance();
  static void judge(Stage& stage, Point point);

  const Glm& glm_;
  std::unique_ptr<Corrector> corrector_;
  Vector alphas_;
  Index next_ = 0;  // of the alphas, to be taken
  std::shared_ptr<const Point> start_;
  std::deque<std::unique_ptr<Stage>> window_;  // from that one on
  std::unique_ptr<Stage> taken_;               // the one before, which the next to enter may follow
  int failures_ = 0;
};

}  // namespace regfast
