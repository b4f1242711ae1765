// Sums over the risk sets of survival data, without subtraction and without overflow.
//
// A row survives an interval of the event times. Adding it at one end and taking it off at the
// other would leave its rounding in every later sum. So the interval is cut at a pivot into two
// arms, and all rows that share an arm are summed cumulatively towards the pivot. Rows that are at
// risk from the start of a stratum share one arm. Otherwise the pivot is the roundest binary number
// in the interval, as in a disjoint sparse table, so that d times need at most d log d steps.
//
// Each partial sum is relative to its largest exp(eta), as in a running log-sum-exp.
#pragma once

#include <cstdint>
#include <utility>

#include "loss/loss.hpp"

namespace regfast {

// A row of y. It is at risk in (start, time].
struct Spell {
  Spell(ConstBlock y, Index i)
      : time(y(i, 0)), dies(y(i, 1) != 0), start(y(i, 2)), stratum(y(i, 3)) {}

  double time;
  bool dies;
  double start;
  double stratum;
};

// What depends on y alone. Set 2t holds the rows that survive time t, and set 2t + 1 its deaths.
struct Timeline {
  explicit Timeline(ConstBlock y);

  // A row joins the cumulative sum of an arm at one of its steps.
  struct Member {
    Index row;
    Index step;
  };
  struct Step {
    Index set;
    bool continues;  // the arm of the step before
  };
  struct Death {
    Index row;
    Index time;
  };

  std::vector<std::pair<double, double>>
      times;  // (stratum, time) of the deaths, distinct and rising
  std::vector<Member> members;
  std::vector<Step> steps;
  std::vector<Death> deaths;
};

// The matrix R with R(set, i) = w_i exp(eta_i - level) for the rows of each set. The level of a
// time is the largest eta at risk.
class RiskSets {
 public:
  RiskSets(const Timeline& timeline, const double* weights, const double* eta);

  const Vector& levels() const { return levels_; }
  // R v, where a null v is ones.
  Vector sums(const double* v) const;
  // v += R'h
  void spread(const Vector& h, double* v) const;

 private:
  const Timeline& timeline_;
  Vector levels_;
  Vector risks_;   // of each member, relative to the level of its step
  Vector decays_;  // from the level of the step before to that of this one
  Vector shares_;  // from the level of a step to that of its time
};

}  // namespace regfast
