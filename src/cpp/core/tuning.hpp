// The constants that steer the solver, each with what it trades. None has units but the budgets,
// which are in the nanoseconds of core/cost.hpp. Constants of rounding stay with their code.
#pragma once

#include <algorithm>

#include "core/types.hpp"

namespace regfast::tuning {

// ---- The form of a quadratic (quadratic/)

// The passes over X that the residual form is expected to make, at first and for each alpha. More
// favour the Gram form.
inline constexpr double kPassesToStart = 10;
inline constexpr double kPassesPerPoint = 3;
// Passes that a short path makes before it prepares cheap bounds on the slopes, which cost several.
inline constexpr int kPassesToSketch = 12;
// The working set at which tall dense data move to the Gram form. Working columns may be copied, so
// this allows a tenth of X, or the memory that the Gram form would take.
constexpr Index most_residual_columns(Index n, Index p) { return std::max(p / 10, 2 * p * p / n); }
// Unwanted columns that the cache of the Hessian keeps. Any may return, but each slows additions.
constexpr Index most_idle_columns(Index wanted) { return 16 + wanted / 4; }

// ---- The working set (solver/solver.cpp, solver/working_set.cpp)

// Working columns outside the support. More mean fewer checks of all columns, but dearer sweeps.
constexpr Index most_outsiders(Index support) { return 48 + support; }
// The strong rule looks no lower than this share of alpha. Lower admits more columns in vain.
inline constexpr double kLowestStrongLevel = 0.8;
// Of a crowd of violators, this many times `most_outsiders` are examined. Fewer save exact slopes,
// but may miss the worst. A crowd counts only if its entry levels pass the next multiple of alpha.
inline constexpr Index kExaminedPerOutsider = 4;
inline constexpr double kCrowdLevel = 1.1;
// While violators are left out, a solve stops once the violation has fallen by this factor.
inline constexpr double kCrowdedReduction = 10;
// A wide problem takes a fall in alpha by more than this in stages, each of the next ratio. Stages
// cost checks, but spare swaps among a saturated support.
inline constexpr double kLongestLeap = 100;
inline constexpr double kStageRatio = 2;
inline constexpr int kMostStages = 24;
// A stage is not begun with fewer checks of all columns left to it than this.
inline constexpr Index kLeastStageChecks = 4;
// Checks in a row that may fail to lower the objective before rounding is blamed.
inline constexpr Index kMostStalledChecks = 8;

// ---- Sweeps or an exact step (solver/router.cpp)

// Sweeps between two checks of all columns. Fewer notice a wrong working set sooner.
inline constexpr double kMostSweeps = 200;
// Fewer sweeps than this seldom find the support, so the exact step is left to do it.
inline constexpr double kLeastSweeps = 6;
// The first guess at the sweeps that a solve needs, to the tolerance and to rounding. Higher
// favours the exact step. One slow solve raises the guess by at most the next factor.
inline constexpr double kSweepsToTolerance = 15;
inline constexpr double kSweepsToRounding = 50;
inline constexpr double kMostForecastGrowth = 4;
// Sweeps may overrun that guess by this factor. Higher wastes more where they crawl.
inline constexpr double kSweepOverrun = 2;
// The rate of sweeps is measured from the first of these cycles, and trusted from the second.
// Earlier gives up sooner, but mistakes the search for the support for slow convergence.
inline constexpr Index kFirstRatedCycle = 2;
inline constexpr Index kFirstForecastCycle = 4;
// The relative violation at which sweeps count as exact, and at which they have found the support.
inline constexpr double kExactTolerance = 1e-11;
inline constexpr double kSupportTolerance = 1e-3;
// An exact step may cost this much for a whole path, and for each alpha, even if sweeps would be
// cheaper. That buys small sparse fits their last digits.
inline constexpr double kPathAllowance = 5e6;
inline constexpr double kAlphaAllowance = 2e5;
// The entries that a factor for sparse data may have. With the Hessian beside it and room to grow,
// each takes about 25 bytes, so this allows 60 MB or twice the size of X.
constexpr Index sparse_factor_room(Index entries) { return std::max<Index>(2'400'000, entries); }
// The order of the largest that is taken at all: where iterations fail, or a gain may hide among
// weak columns. It takes half a gigabyte.
inline constexpr Index kLargestSparseFactor = 8192;
// With an L2 penalty, the system on the rows is the cheaper once more columns than this are free.
constexpr Index most_primal_columns(Index rows) { return rows * 3 / 2 > 64 ? rows * 3 / 2 : 64; }
// The largest support that is factored only to refine a solution of the dual.
inline constexpr Index kLargestRefinedDual = 512;
// Of the columns that violate only because alpha fell, those within this share of the fall are
// expected to stay at zero. Higher makes the exact step look cheaper.
inline constexpr double kTransientViolation = 0.75;

// ---- Runs on the free columns (solver/steps/sweeps.cpp, solver/steps/conjugate_run.cpp)

// Runs of sweeps with Anderson extrapolation before conjugate gradients take over. Those converge
// faster, but gain less in their first few iterations.
inline constexpr int kAndersonCycles = 1;
// They stop once the residual has fallen by this factor. Further wastes work on a wrong support.
inline constexpr double kConjugateReduction = 0.02;
inline constexpr Index kMostConjugateIterations = 30;
// Up to this many dense columns, each class is preconditioned by a factor. More cost their cube.
inline constexpr Index kMostBlockColumns = 400;

// ---- The active-set step (solver/steps/support_step.cpp)

// Rounds of entering and descending between two checks of all columns.
inline constexpr int kMostRounds = 100;
// Columns that may enter in one round. More mean fewer rounds, but more drops.
constexpr Index most_entering(Index free) { return 8 + free / 3; }
// The share of the entering columns that is expected to be dropped again.
inline constexpr double kDropRate = 0.04;
// Beyond this many members to drop, building the factor anew is quicker than rotating them out.
constexpr Index most_dropped(Index members) { return 4 + members / 4; }
// From this many members on, work is done in bulk: a new factor is made at once, columns leave
// together, and the Hessian is filled ahead for this many more than are about to enter.
inline constexpr Index kLeastBulk = 96;
constexpr Index filled_ahead(Index members) { return members / 32; }

// ---- The step on groups (solver/steps/group_step.cpp)

// The first guess at the iterations of conjugate gradients that a factor is worth, and their limit.
inline constexpr double kFirstGroupIterations = 60;
inline constexpr double kMostGroupIterations = 500;
// They stop once the residual has fallen by this factor. Further saves rounds once the face is
// right.
inline constexpr double kGroupReduction = 0.01;

// ---- The step in the dual (solver/steps/row_step.cpp)

// The line search stops at this share of its first derivative. Its trials are cheap beside a solve.
inline constexpr double kDualLineAccuracy = 0.01;
// Newton steps before sweeps take over. Each may free or bind as little as one column.
constexpr Index most_dual_rounds(Index rows) { return 100 + 4 * rows; }

// ---- Newton's method (glm/)

// The whole Hessian is kept if it costs no more than this many passes over X for each predictor.
// The alphas of a path share it, if there are enough rows for it to change slowly.
constexpr double dearest_hessian(Index alphas, double rows_per_coefficient) {
  return 10 + (rows_per_coefficient > 8 ? 0.5 * real(alphas) : 0);
}
// An older Hessian is kept while each step shrinks the violation by this factor, which is more
// lenient the more steps a new one would cost.
constexpr double acceptable_rate(double renewal_cost) {
  return std::clamp(0.02 * renewal_cost, 0.02, 0.5);
}
// Without the whole Hessian, a new one costs about a step for each so many working columns.
inline constexpr double kColumnsPerStepCost = 8;
// The share of the tolerance that a solve aims for. With the whole Hessian one more step gains a
// digit or two, so the closer aim is taken where a pass over X costs less than kCheapPass.
inline constexpr double kAim = 0.7;
inline constexpr double kCloseAim = 0.02;
inline constexpr double kCheapPass = 2.5e5;
// The loosest forcing term, for a factor or sweeps and for conjugate gradients. Looser means
// cheaper steps, and more of them.
inline constexpr double kLoosestForcing = 0.1;
inline constexpr double kLoosestGradientForcing = 0.3;
// Stages on the way to a far lower alpha stop at this violation, as their last digits are dear.
inline constexpr double kStageTolerance = 0.1;
// Steps between two checks of all columns: one for so many of `max_iter`, so that a small limit
// limits the work, and at most the second number.
inline constexpr Index kMaxIterPerNewtonStep = 5;
inline constexpr Index kMostNewtonSteps = 50;
// Near the rounding floor, steps go on while each divides the violation by this.
inline constexpr double kWorthwhileReduction = 4;
// Steps in a row that may lower neither the objective nor the violation.
inline constexpr int kMostStalledSteps = 8;
// Checks of all columns for a loss that has no minimum.
inline constexpr Index kMostUnboundedChecks = 4;
// Passes over X that a solve makes before it prepares cheap bounds on slopes, which cost several.
inline constexpr int kExactScreens = 6;

// The next are distances in a linear predictor, in the loss's own unit.
// The first trust radius, and its growth while it alone holds a step back. Larger risks overflow
// and backtracking, and smaller costs steps where a row lies far out.
inline constexpr double kFirstRadius = 30;
inline constexpr double kRadiusGrowth = 8;
// Small slopes prove nothing while steps are this long, for the loss may flatten out for ever.
inline constexpr double kShortStep = 0.5;
// A preconditioner still stands for the Hessian after a move of this much.
inline constexpr double kCurrentDistance = 2;

// Each long step on separable data divides the slopes by e. After this many, from slopes already
// within the tolerance, there is no minimum. Fewer would mistake a far-out row for separation.
inline constexpr int kLongDrift = 12;
// A step below this share of the last is convergence and not drift.
inline constexpr double kConvergingStep = 0.01;
// In a drift, the penalised columns move less than this share of the rest, and the separators more
// than this share of the fastest. Higher finds a drift sooner, and names fewer columns.
inline constexpr double kMinorDrift = 0.1;

// ---- Conjugate gradients (glm/smooth_step.cpp, glm/preconditioner.cpp)

inline constexpr Index kMostGradientIterations = 500;
// Every column is factored from the start if that costs no more than this many iterations.
inline constexpr double kCheapBlock = 8;
// Otherwise only the weak ones are, within that price but for so many.
inline constexpr Index kLeastBlock = 32;
// The factors may always hold this many numbers, and otherwise as many as X.
inline constexpr double kLeastBlockRoom = 1 << 23;
// Damping begins where the line search takes less than this fraction, and eases by the next factor
// with each full step. Damped steps need fewer iterations, and gain less.
inline constexpr double kShortFraction = 0.3;
inline constexpr double kDampingEase = 4;
// The passes over X that conjugate gradients are expected to take, which the row space must beat.
inline constexpr double kTypicalPasses = 150;

// ---- L-BFGS (glm/quasi_newton.cpp, data/low_rank.cpp)

// Its iterations that count as one Newton step towards the limit of steps.
inline constexpr Index kGradientsPerStep = 20;
// It aims for this share of the tolerance, so that its rounding seldom leaves Newton's method a
// step to take, and for no less than the second number, which single precision can reach.
inline constexpr double kQuasiNewtonAim = 0.8;
inline constexpr double kLeastQuasiNewtonTolerance = 1e-6;
// The secants that it keeps, given X's entries for each coefficient. More save iterations, but each
// costs two vectors of memory and four passes over them an iteration.
constexpr Index secants(Index entries) { return entries > 32 ? 10 : 5; }
// An iteration costs about this many passes over a vector of coefficients, beside its read of X.
inline constexpr double kVectorPasses = 50;
// A row is flat below this share of the mean slope and curvature. Higher leaves fewer rows to read,
// but they mislead more. They are read alone if that cuts an iteration's cost to the next share.
inline constexpr double kFlatShare = 0.02;
inline constexpr double kDearestSubset = 0.5;
// All rows are read again once the violation has fallen by this factor, or after the cost of so
// many passes. Sooner costs passes, and later leaves rows that have gained curvature unseen.
inline constexpr double kSubsetReduction = 30;
inline constexpr double kSubsetPasses = 5;
// Where the whole Hessian is kept, L-BFGS goes first if that costs more than this many steps, and
// enough to repay the initial Hessian. It may spend what so many Newton steps would.
// On sparse X it starts from a diagonal, and needs more iterations.
constexpr double dear_renewal(bool is_dense) { return is_dense ? 2 : 8; }
inline constexpr double kQuasiNewtonSetup = 1e5;
inline constexpr double kTypicalNewtonSteps = 12;
// The leading directions of dense X in its initial Hessian, and the rows that they are found from.
// More directions save iterations on a slowly falling spectrum, and cost a few passes more to find.
inline constexpr Index kPreconditionerRank = 64;
constexpr Index sampled_rows(Index columns) { return 1024 + 3 * columns; }

// ---- Several alphas at once (glm/lookahead.cpp and its correctors)

// Fewer alphas than this are solved in turn.
inline constexpr Index kLeastLookahead = 3;
// The window is given up after so many alphas in a row have left it unsolved.
inline constexpr int kMostLookaheadFailures = 3;
// Solved alphas wait for those before them. The window holds at most this many times its width.
inline constexpr Index kLongestWindow = 3;
// The factor on a step for each further trial that has raised the objective.
inline constexpr double kShortening = 0.3;
// The vectors of a pass for L-BFGS. More overflow the L2 cache on a vocabulary of 20,000 words.
inline constexpr Index kSparseLbfgsVectors = 4;
// The secants of a window may always hold this many numbers, and otherwise as many as X.
inline constexpr double kLookaheadRoom = 1 << 22;

namespace chord {

// The vectors of a pass over dense X, halved if X stays in the cache, and the alphas of a pass over
// chunks. More save passes, but each alpha starts further from its answer and takes more trials.
inline constexpr Index kVectors = 12;
inline constexpr Index kAlphasOnChunks = 24;
// The trials of an alpha before Newton's method takes over, and the secants that it keeps.
inline constexpr Index kMostTrials = 20;
inline constexpr Index kSecants = 4;
// A step is solved to this share of the violation, and at least to the second number. Looser makes
// sweeps cheaper, and needs more trials.
inline constexpr double kForcing = 0.02;
inline constexpr double kLoosestStep = 1e-3;
// A pass that leaves more than the first share of some violation counts as wasted by that share, up
// to the second. The Hessian is renewed once the waste is this multiple of its cost.
inline constexpr double kSlowRate = 0.1;
inline constexpr double kWorstRate = 0.5;
inline constexpr double kPatience = 1.2;
}  // namespace chord

// ---- The hinge (svm/hinge.cpp)

namespace hinge {

// A margin's error costs the objective in first order, so `tol` is tightened: a little for sweeps,
// more for Newton's method, where that costs a round or two, and most where passes are cheap.
inline constexpr double kSweepTightening = 0.02;
inline constexpr double kNewtonTightening = 1e-3;
inline constexpr double kCheapTightening = 1e-6;
inline constexpr double kCheapSweep = 5e4;
inline constexpr double kSquaredTightening = 0.15;  // The squared hinge loses only in second order.
// Rows are positively correlated as a rule, and overshooting each one's minimum halves the passes.
inline constexpr double kRelaxation = 1.5;
inline constexpr double kSquaredRelaxation = 1.35;
// A shrunk set of rows is swept until its violation falls by this factor, or for the cost of this
// many passes. Longer is cheaper, but is slower to notice a row that was dropped wrongly.
inline constexpr double kShrunkReduction = 10;
inline constexpr double kShrunkPasses = 10;
// Sweeps give way after the cost of this many passes, or of this many Hessians if that is less.
inline constexpr double kMostPasses = 3000;
inline constexpr double kMostHessians = 4;
// A narrow rounding needs fewer rounds, but more Newton steps in each. It starts where a row curves
// the objective this many times more than the penalty does, and narrows after each easy round.
inline constexpr double kFirstStiffness = 10;
inline constexpr double kNarrowing = 3;
inline constexpr double kLeastWidth = 1e-4;
inline constexpr double kMostWidth = 1e6;
inline constexpr Index kFewChecks = 3;
inline constexpr Index kMostChecks = 20;
// A round is solved to this multiple of the last one's violation. Looser needs more rounds.
inline constexpr double kRoundTolerance = 100;
// Rounds that may go on tightening a fit which is within `tol`.
inline constexpr Index kSpareRounds = 12;
}  // namespace hinge
}  // namespace regfast::tuning
