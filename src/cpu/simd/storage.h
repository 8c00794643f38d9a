// Moves the three float types between memory and float32 vectors.
#pragma once

#include "cpu/simd/vector.h"

namespace wavetile::cpu::WAVETILE_ISA {

// A storage type says what an element is in memory, and converts a vector of them.

struct Float32 {
  using Element = float;
  using Stored = Floats;
  WAVETILE_INLINE static Floats widen(Floats values) { return values; }
  WAVETILE_INLINE static Floats narrow(Floats values) { return values; }
};

struct Float16 {
  using Element = std::uint16_t;
  using Stored = Halves;
  WAVETILE_INLINE static Floats widen(Halves halves) { return from_float16(halves); }
  WAVETILE_INLINE static Halves narrow(Floats values) { return to_float16(values); }
  WAVETILE_INLINE static Floats first_of(Floats pairs) {
    return widen(lower_halves(bits_as<std::int32_t>(pairs)));
  }
  WAVETILE_INLINE static Floats second_of(Floats pairs) {
    return widen(upper_halves(bits_as<std::int32_t>(pairs)));
  }
};

struct BFloat16 {
  using Element = std::uint16_t;
  using Stored = Halves;
  WAVETILE_INLINE static Floats widen(Halves halves) {
    return bits_as<float>(to_upper_halves(halves));
  }
  WAVETILE_INLINE static Floats first_of(Floats pairs) {
    return bits_as<float>(bits_as<std::int32_t>(pairs) << 16);
  }
  WAVETILE_INLINE static Floats second_of(Floats pairs) {
    return bits_as<float>(bits_as<std::int32_t>(pairs) & Ints(-0x10000));
  }
  WAVETILE_INLINE static Floats rounded(Floats values) {
    return bits_as<float>(round_numbers_to_upper_halves(values));
  }
  WAVETILE_INLINE static Halves narrow(Floats values) {
    return upper_halves(round_to_upper_halves(values));
  }
};

/// How much of a vector an access covers. A loop's body and its masked tail run the same
/// arithmetic, so a result does not depend on where its element falls.
struct FullVector {};
struct Tail {
  Index count;  ///< From 1 to `lanes`.
};

WAVETILE_INLINE Index count_of(FullVector /*extent*/) { return lanes; }
WAVETILE_INLINE Index count_of(Tail part) { return part.count; }

/// Sets the lanes beyond the extent to `filler`.
WAVETILE_INLINE Floats keep_lanes(Floats values, FullVector /*extent*/, float /*filler*/) {
  return values;
}
WAVETILE_INLINE Floats keep_lanes(Floats values, Tail part, float filler) {
  return xsimd::select(lane_numbers<Floats>() < Floats(static_cast<float>(part.count)), values,
                       Floats(filler));
}

template <class Type>
WAVETILE_INLINE Floats load(const typename Type::Element* address, FullVector /*extent*/ = {}) {
  if constexpr (sizeof(*address) == sizeof(float)) {
    return Floats::load_unaligned(address);
  } else {
    Halves halves;
    std::memcpy(&halves, address, sizeof halves);
    return Type::widen(halves);
  }
}

template <class Type>
WAVETILE_INLINE Floats load(const typename Type::Element* address, Tail part) {
  typename Type::Stored stored;
  masked_load(address, part.count, stored);
  return Type::widen(stored);
}

/// Loads two 16-bit elements into each lane, which their type's `first_of` and `second_of` widen.
WAVETILE_INLINE Floats load_pairs(const std::uint16_t* address) {
  Floats pairs;
  std::memcpy(&pairs.data, address, sizeof pairs);
  return pairs;
}

template <class Type>
WAVETILE_INLINE float load_one(const typename Type::Element* address) {
  if constexpr (sizeof(*address) == sizeof(float)) {
    return *address;
  } else {
    return Type::widen(upper_halves(Ints(*address) << 16)).first();
  }
}

template <class Type>
WAVETILE_INLINE void store(typename Type::Element* address, Floats values,
                           FullVector /*extent*/ = {}) {
  if constexpr (sizeof(*address) == sizeof(float)) {
    values.store_unaligned(address);
  } else {
    const Halves halves = Type::narrow(values);
    std::memcpy(address, &halves, sizeof halves);
  }
}

template <class Type>
WAVETILE_INLINE void store(typename Type::Element* address, Floats values, Tail part) {
  masked_store(address, part.count, Type::narrow(values));
}

/// Calls `visit(i, extent)` for each vector of [begin, end).
template <class Visit>
WAVETILE_INLINE void for_each_vector(Index begin, Index end, const Visit& visit) {
  for (; begin + lanes <= end; begin += lanes) visit(begin, FullVector{});
  if (begin < end) visit(begin, Tail{end - begin});
}

/// Into the second-level cache only: lines a large stride apart would evict each other from the
/// first.
template <class Element>
WAVETILE_INLINE void prefetch_l2(const Element* address, Index count) {
  __builtin_prefetch(prefetch_address(address, count), 0, 2);
}

template <class Element>
WAVETILE_INLINE void prefetch_l1(const Element* address, Index count) {
  __builtin_prefetch(prefetch_address(address, count));
}

/// Prefetches for a loop that reads memory in order. With long arithmetic between its loads, the
/// processor does not look far enough ahead by itself.
template <class Element>
WAVETILE_INLINE void prefetch_ahead(const Element* address) {
  constexpr Index bytes_ahead = 4096;  // About what arrives during one memory latency.
  prefetch_l1(address, bytes_ahead / Index{sizeof(*address)});
}

template <class Type, class Extent>
WAVETILE_INLINE Floats load_and_prefetch(const typename Type::Element* address, Extent extent) {
  prefetch_ahead(address);
  return load<Type>(address, extent);
}

/// An exponential is one long chain of dependent instructions. Computing this many vectors before
/// storing any lets the compiler interleave the chains.
inline constexpr Index group_vectors = register_count / 8;

/// Calls `consume(i, compute(i, FullVector{}))` for the whole vectors of [begin, end), and returns
/// where they end.
template <Index Group = group_vectors, class Compute, class Consume>
WAVETILE_INLINE Index map_full_vectors(Index begin, Index end, const Compute& compute,
                                       const Consume& consume) {
  for (; begin + Group * lanes <= end; begin += Group * lanes) {
    decltype(compute(begin, FullVector{})) group[Group];
    WAVETILE_UNROLL
    for (Index v = 0; v < Group; ++v) group[v] = compute(begin + v * lanes, FullVector{});
    WAVETILE_UNROLL
    for (Index v = 0; v < Group; ++v) consume(begin + v * lanes, group[v]);
  }
  for (; begin + lanes <= end; begin += lanes) consume(begin, compute(begin, FullVector{}));
  return begin;
}

/// Fills `output` from `compute(i, extent)`, which returns elements i and up. With `stream`, whole
/// cache lines are written with non-temporal stores.
template <class Type, Index Group = group_vectors, class Compute>
WAVETILE_INLINE void generate(typename Type::Element* output, Index count, bool stream,
                              const Compute& compute) {
  const auto through_cache = [&](Index i, auto extent) {
    store<Type>(output + i, compute(i, extent), extent);
  };
  Index done = 0;
  if (stream) {
    constexpr Index element_bytes = sizeof(*output);
    constexpr Index line = cache_line_bytes / element_bytes;
    const Index head = -reinterpret_cast<std::intptr_t>(output) & (cache_line_bytes - 1);
    done = min_index(count, head / element_bytes);
    for_each_vector(0, done, through_cache);
    done = map_full_vectors<Group>(
        done, done + (count - done) / line * line, compute,
        [&](Index i, Floats x) { stream_store(output + i, Type::narrow(x)); });
  }
  done = map_full_vectors<Group>(done, count, compute,
                                 [&](Index i, Floats x) { store<Type>(output + i, x); });
  if (done < count) through_cache(done, Tail{count - done});
}

}  // namespace wavetile::cpu::WAVETILE_ISA
