// Conversions between the types that tensors hold and the types that we compute in.
#pragma once

#include <math.h>
#include <string.h>

#include "problem.h"
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace rejbench {

struct BFloat16 {
  uint16_t bits;
};
struct Float16 {
  uint16_t bits;
};

template <class To, class From>
REJBENCH_INLINE To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

REJBENCH_INLINE float widen(float x) { return x; }
REJBENCH_INLINE double widen(double x) { return x; }
REJBENCH_INLINE float widen(BFloat16 x) { return bit_cast<float>(uint32_t(x.bits) << 16); }

// By hand on the host, because GCC before 12 has no _Float16 on x86.
REJBENCH_INLINE float widen(Float16 x) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(x.bits));
#else
  const uint32_t magnitude = uint32_t(x.bits & 0x7fff) << 13;
  const uint32_t finite = bit_cast<uint32_t>(bit_cast<float>(magnitude) * 0x1p112f);
  const uint32_t special = magnitude >= (0x7c00u << 13) ? 0x7f800000u : 0u;
  return bit_cast<float>(finite | special | uint32_t(x.bits & 0x8000) << 16);
#endif
}

template <class Storage>
using RealOf = decltype(widen(Storage{}));

// Each rounds to nearest, ties to even, and overflows to infinity.
REJBENCH_INLINE void narrow(float x, float& out) { out = x; }
REJBENCH_INLINE void narrow(double x, double& out) { out = x; }

REJBENCH_INLINE void narrow(float x, BFloat16& out) {
#ifdef __CUDA_ARCH__
  out.bits = __bfloat16_as_ushort(__float2bfloat16_rn(x));
#else
  const uint32_t bits = bit_cast<uint32_t>(x);
  out.bits = x != x ? 0x7fc0u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
#endif
}

REJBENCH_INLINE void narrow(float x, Float16& out) {
#ifdef __CUDA_ARCH__
  out.bits = __half_as_ushort(__float2half_rn(x));
#else
  const uint32_t bits = bit_cast<uint32_t>(x), magnitude = bits & 0x7fffffffu;
  const float size = bit_cast<float>(magnitude);
  const uint32_t normal = (magnitude - (112u << 23) + 0xfffu + ((magnitude >> 13) & 1u)) >> 13;
  // Floats just above 0.5 are 2^-24 apart, like subnormal halves, so the addition rounds for us.
  const uint32_t subnormal = bit_cast<uint32_t>(size + 0.5f) - bit_cast<uint32_t>(0.5f);
  const uint32_t in_range = size < 0x1p-14f ? subnormal : normal;
  const uint32_t rounded = size >= 65520.f ? 0x7c00u : in_range;
  out.bits = (x != x ? 0x7e00u : rounded) | ((bits >> 16) & 0x8000u);
#endif
}

// +1 for a right output, -1 for a wrong one, and NaN for what is not a label.
REJBENCH_INLINE float sign_of(uint8_t label) {
  return bit_cast<float>(0xbf800000u ^ uint32_t(label) << 31);
}
REJBENCH_INLINE float sign_of(float label) {
  const float otherwise = (label == 0.f) | (label == -1.f) ? -1.f : NAN;
  return label == 1.f ? 1.f : otherwise;
}
REJBENCH_INLINE float sign_of(int64_t label) {
  return sign_of(float(uint64_t(label) + 1 <= 2 ? int(label) : 2));
}

template <class Visitor>
inline auto visit_storage(const Problem& p, Visitor visit) {
  switch (p.score_type) {
    case ScoreType::float32:
      return visit(float{});
    case ScoreType::float64:
      return visit(double{});
    case ScoreType::bfloat16:
      return visit(BFloat16{});
    default:
      return visit(Float16{});
  }
}

}  // namespace rejbench
