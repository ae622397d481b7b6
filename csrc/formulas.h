// Each loss and its derivative, once, for scalars on host or device and for CPU vectors.
// r is the score; a is +1 for a right output and -1 for a wrong one.
// Every selection is written so that a NaN falls through it.
#pragma once

#include <math.h>

#include "problem.h"

namespace rejbench {

// The formulas take this, or simd.h's VectorMath, as their `Math`.
struct ScalarMath {
  static REJBENCH_INLINE float exp(float x) { return ::expf(x); }
  static REJBENCH_INLINE double exp(double x) { return ::exp(x); }
  static REJBENCH_INLINE float log1p_unit(float x) { return ::log1pf(x); }
  static REJBENCH_INLINE double log1p_unit(double x) { return ::log1p(x); }
};

template <class V>
struct Term {
  V value, slope;
};

// Subtracting zero changes no value, and spreads a scalar over a vector's lanes.
template <class V, class Real>
REJBENCH_INLINE V splat(Real x) {
  return x - V{};
}

template <bool Capped>
struct Exponential {
  template <class Math, class V, class Real>
  static REJBENCH_INLINE Term<V> at(V t, Real cap) {
    if constexpr (Capped) {
      const auto above = t > cap;
      const V slope = Math::exp(above ? splat<V>(cap) : t);
      return {above ? slope * (Real(1) + (t - cap)) : slope, slope};
    } else {
      const V value = Math::exp(t);
      return {value, value};
    }
  }
};

struct Softplus {
  template <class Math, class V, class Real>
  static REJBENCH_INLINE Term<V> at(V t, Real) {
    const auto positive = t > Real(0);
    const V small = Math::exp(positive ? -t : t);
    return {(positive ? t : V{}) + Math::log1p_unit(small),
            (positive ? splat<V>(Real(1)) : small) / (Real(1) + small)};
  }
};

struct Hinge {
  template <class Math, class V, class Real>
  static REJBENCH_INLINE Term<V> at(V t, Real) {
    const V margin = Real(1) + t;
    const V value = margin <= Real(0) ? V{} : margin;
    return {value, value > Real(0) ? splat<V>(Real(1)) : value};
  }
};

template <class Real>
struct Constants {
  Real right, wrong, half_alpha, beta, cap;
  REJBENCH_INLINE explicit Constants(const Coefficients& c)
      : right(c.right), wrong(c.wrong), half_alpha(c.half_alpha), beta(c.beta), cap(c.cap) {}
};

// e^((alpha / 2)(r - a)) + c e^(-beta r)
template <bool Capped>
struct Surrogate {
  template <class Math, class V, class Real>
  static REJBENCH_INLINE Term<V> at(V r, V a, const Constants<Real>& k) {
    const Term<V> accept = Exponential<Capped>::template at<Math>(k.half_alpha * (r - a), k.cap);
    const Term<V> reject = Exponential<Capped>::template at<Math>(-k.beta * r, k.cap);
    return {accept.value + k.right * reject.value,
            k.half_alpha * accept.slope - (k.right * k.beta) * reject.slope};
  }
};

// phi(-a r), weighted by outcome: the cost-sensitive losses and, with equal weights, cross-entropy.
template <class Phi>
struct Margin {
  template <class Math, class V, class Real>
  static REJBENCH_INLINE Term<V> at(V r, V a, const Constants<Real>& k) {
    const V weight = a > Real(0) ? splat<V>(k.right) : splat<V>(k.wrong);
    const Term<V> phi = Phi::template at<Math>(-a * r, k.cap);
    return {weight * phi.value, -a * weight * phi.slope};
  }
};

// One row in float64: the float64 path, and the second try for rows that overflow float32
// although their weight, their share of a mean or the cost would bring them back in range.
template <class Loss>
REJBENCH_INLINE Term<double> exact_row(double r, double a, double weight, double scale,
                                       const Coefficients& coefficients) {
  const Term<double> term = Loss::template at<ScalarMath>(r, a, Constants<double>(coefficients));
  return {weight * term.value, weight * scale * term.slope};
}

template <class Visitor>
inline auto visit_formula(const Problem& p, Visitor visit) {
  switch (p.formula) {
    case Formula::surrogate:
      return p.capped ? visit(Surrogate<true>{}) : visit(Surrogate<false>{});
    case Formula::exponential:
      return p.capped ? visit(Margin<Exponential<true>>{}) : visit(Margin<Exponential<false>>{});
    case Formula::logistic:
      return visit(Margin<Softplus>{});
    default:
      return visit(Margin<Hinge>{});
  }
}

}  // namespace rejbench
