// One block of rows on the CPU. Compiled once for each instruction set.
#include <type_traits>

#include "simd.h"
#include "storage.h"

namespace rejbench {
namespace {

constexpr int kInFlight = 4;

// Pointers to the first row of a block; weights, losses and gradient may be null.
template <class Storage>
struct Rows {
  const Storage* scores;
  const float* signs;
  const RealOf<Storage>* weights;
  Storage* losses;
  Storage* gradient;
  int count;
};

template <class T>
T* offset(T* pointer, int64_t by) {
  return pointer ? pointer + by : nullptr;
}

REJBENCH_INLINE Floats load(const float* from, int count) {
  Floats vector{};
  memcpy(&vector, from, count * sizeof(float));
  return vector;
}

REJBENCH_INLINE void store(Floats vector, float* to, int count) {
  memcpy(to, &vector, count * sizeof(float));
}

// Asks for the same place in the next block. It may lie past the array: a prefetch cannot fault.
template <class T>
REJBENCH_INLINE void prefetch(const T* address) {
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(address) + kBlockRows * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(ahead));
}

template <class Label>
void decode(const void* labels, int64_t first, int count, float* __restrict signs) {
  const Label* from = static_cast<const Label*>(labels) + first;
  for (int i = 0; i < count; i += 64 / sizeof(Label)) prefetch(from + i);
  int i = 0;
  if constexpr (std::is_same_v<Label, uint8_t>) {
#pragma GCC unroll 4
    for (; i + kLanes <= count; i += kLanes) store(signs_of(from + i), signs + i, kLanes);
  }
  for (; i < count; ++i) signs[i] = sign_of(from[i]);
}

template <class Loss, class Storage>
double exact_sum(const Rows<Storage>& rows, const Coefficients& coefficients, double scale) {
  using Real = RealOf<Storage>;
  double sum = 0;
  for (int i = 0; i < rows.count; ++i) {
    const Term<double> term = exact_row<Loss>(
        rows.scores[i], rows.signs[i], rows.weights ? rows.weights[i] : 1, scale, coefficients);
    sum += term.value;
    if (rows.losses) rows.losses[i] = Real(term.value);
    if (rows.gradient) rows.gradient[i] = Real(term.slope);
  }
  return sum;
}

// Whether every exponent of every formula is small for these scores, as in healthy training.
bool has_safe_exponents(const Rows<float>& rows, const Coefficients& k) {
  int32_t largest = 0;  // compared as integers, among which NaN is the largest
#pragma GCC unroll 4
  for (int i = 0; i < rows.count; ++i) {
    const int32_t size = bit_cast<int32_t>(rows.scores[i]) & 0x7fffffff;
    largest = size > largest ? size : largest;
  }
  const double r = bit_cast<float>(largest);
  return r <= kSafeExponent && k.beta * r <= kSafeExponent &&
         k.half_alpha * (r + 1) <= kSafeExponent;
}

// `Plain` is the usual call, a gradient with no weights or per-row losses, without its branches.
template <class Loss, class Math, bool Plain>
double vector_sum(const Rows<float> rows, const Coefficients& coefficients, double scale) {
  const Constants<float> constants(coefficients);
  const float gradient_scale = scale;
  Floats values{}, slopes{};
  const auto compute = [&](int i, int count) __attribute__((always_inline)) {
    const Term<Floats> term = Loss::template at<Math>(load(rows.scores + i, count),
                                                      load(rows.signs + i, count), constants);
    if (Plain || !rows.weights) return term;
    const Floats weights = load(rows.weights + i, count);
    return Term<Floats>{term.value * weights, term.slope * weights};
  };
  const auto write = [&](Term<Floats> term, int i, int count) __attribute__((always_inline)) {
    if (!Plain && rows.losses) store(term.value, rows.losses + i, count);
    if (Plain || rows.gradient) store(term.slope * gradient_scale, rows.gradient + i, count);
  };

  // An exponential is one long chain of dependent steps, so several are kept in flight at once.
  int i = 0;
  for (; i + kInFlight * kLanes <= rows.count; i += kInFlight * kLanes) {
    Term<Floats> terms[kInFlight];
    // The next block's first pass would otherwise wait for memory with nothing to compute.
    for (int k = 0; k < kInFlight * kLanes; k += 16) {
      prefetch(rows.scores + i + k);
      if (Plain) prefetch(rows.gradient + i + k);
    }
#pragma GCC unroll 8
    for (int k = 0; k < kInFlight; ++k) terms[k] = compute(i + k * kLanes, kLanes);
#pragma GCC unroll 8
    for (int k = 0; k < kInFlight; ++k) {
      write(terms[k], i + k * kLanes, kLanes);
      values += terms[k].value;
      slopes += terms[k].slope;
    }
  }
  double sum = 0, slope_sum = 0;
  const auto add = [&](Term<Floats> term, int lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      sum += term.value[lane];
      slope_sum += term.slope[lane];
    }
  };
  add({values, slopes}, kLanes);
  for (; i < rows.count; i += kLanes) {
    const int lanes = rows.count - i < kLanes ? rows.count - i : kLanes;
    const Term<Floats> term = compute(i, lanes);
    write(term, i, lanes);
    add(term, lanes);
  }
  // Slopes are summed only to learn, at one addition a vector, whether any overflowed.
  return __builtin_isfinite(sum + slope_sum) ? sum : exact_sum<Loss>(rows, coefficients, scale);
}

template <class Loss, class Storage>
double block_sum(const Rows<Storage>& rows, const Coefficients& coefficients, double scale) {
  if constexpr (std::is_same_v<Storage, double>) {
    return exact_sum<Loss>(rows, coefficients, scale);
  } else if constexpr (std::is_same_v<Storage, float>) {
    const bool plain = rows.gradient && !rows.weights && !rows.losses;
    const auto sum = has_safe_exponents(rows, coefficients)
                         ? (plain ? vector_sum<Loss, VectorMath<true>, true>
                                  : vector_sum<Loss, VectorMath<true>, false>)
                         : vector_sum<Loss, VectorMath<false>, false>;
    return sum(rows, coefficients, scale);
  } else {
    // Half types pass through float32 buffers that stay in the first-level cache.
    alignas(64) float scores[kBlockRows], losses[kBlockRows], gradient[kBlockRows];
    const int count = rows.count;
    for (int i = 0; i < count; ++i) scores[i] = widen(rows.scores[i]);
    const double sum = block_sum<Loss>(
        Rows<float>{scores, rows.signs, rows.weights, rows.losses ? losses : nullptr,
                    rows.gradient ? gradient : nullptr, count},
        coefficients, scale);
    const auto write = [count](const float* from, Storage* to) {
      if (!to) return;
      for (int i = 0; i < count; ++i) narrow(from[i], to[i]);
    };
    write(losses, rows.losses);
    write(gradient, rows.gradient);
    return sum;
  }
}

double block(const Problem& p, int64_t model, int64_t first_row, int count) {
  alignas(64) float signs[kBlockRows];
  const auto decode_labels = p.label_type == LabelType::boolean ? decode<uint8_t>
                             : p.label_type == LabelType::int64 ? decode<int64_t>
                                                                : decode<float>;
  decode_labels(p.labels, model * p.label_stride + first_row, count, signs);

  return visit_storage(p, [&](auto storage) {
    using Storage = decltype(storage);
    const int64_t first = model * p.rows + first_row;
    const Rows<Storage> rows{
        static_cast<const Storage*>(p.scores) + first,
        signs,
        offset(static_cast<const RealOf<Storage>*>(p.weights), model * p.weight_stride + first_row),
        offset(static_cast<Storage*>(p.losses), first),
        offset(static_cast<Storage*>(p.gradient), first),
        count};
    return visit_formula(p, [&](auto loss) {
      return block_sum<decltype(loss)>(rows, p.coefficients[model], p.scale);
    });
  });
}

// The exponential alone, for tests.
void exp_array(const float* in, float* out, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const int lanes = count - i < kLanes ? count - i : kLanes;
    const Floats x = load(in + i, lanes);
    bool safe = true;
    for (int k = 0; k < lanes; ++k) safe &= __builtin_fabsf(x[k]) <= kSafeExponent;
    store(safe ? VectorMath<true>::exp(x) : VectorMath<false>::exp(x), out + i, lanes);
  }
}

}  // namespace

#define REJBENCH_QUOTE(name) #name
#define REJBENCH_NAME(name) REJBENCH_QUOTE(name)
extern const InstructionSet REJBENCH_SET{REJBENCH_NAME(REJBENCH_SET), block, exp_array};

}  // namespace rejbench
