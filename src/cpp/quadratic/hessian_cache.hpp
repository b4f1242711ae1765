// The entries of a Hessian for the columns that have lately been asked for.
#pragma once

#include <functional>

#include "quadratic/quadratic.hpp"

namespace regfast {

class HessianCache {
 public:
  explicit HessianCache(Index columns) : slots_(columns, -1) {}

  bool contains(Index j) const { return slots_[j] >= 0; }

  // fill(known, entries) must write the upper triangle of the last entries.cols columns for the
  // list `known`. `evictions` tells it when that list has done other than grow.
  using Fill = std::function<void(IndexSpan, Block)>;
  HessianView view(IndexSpan columns, const Fill& fill);
  Index evictions() const { return evictions_; }

  // The cost of reading the known ones and the new ones among these columns, and how many are new.
  struct Reading {
    double known = 0;
    double added = 0;
    Index count = 0;
  };
  template <class Cost>
  Reading reading(IndexSpan columns, Cost cost_of) const {
    Reading sums;
    for (const Index j : columns) {
      (contains(j) ? sums.known : sums.added) += cost_of(j);
      sums.count += contains(j) ? 0 : 1;
    }
    return sums;
  }

  // Forgets the entries, and with `release` their memory too.
  void clear();
  void release();

 private:
  void keep_only(IndexSpan columns);
  Block append(Index rows, Index cols);

  // Entries stay where they were first written, so growing copies nothing.
  std::vector<Vector> pages_;
  Index page_ = 0;  // the one being filled
  Index used_ = 0;  // of that page
  std::vector<double*> entries_;
  Indices known_;
  Indices slots_;  // -1 for the other columns
  Index evictions_ = 0;
};

}  // namespace regfast
