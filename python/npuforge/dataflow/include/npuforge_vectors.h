// The part of AMD's vector API (aie::) that only moves, compares and adds lanes, as plain loops.
// Accumulators are left out: their results depend on the rounding and saturation state of a core.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace aie {

constexpr unsigned vector_decl_align = 32;

/// The lanes of a core's 512-bit register.
template <typename T>
constexpr unsigned native_vector_length_v = 64 / sizeof(T);

template <typename T, unsigned N = native_vector_length_v<T>>
class vector;

namespace detail {

/// Lane i is `lane(i)`.
template <typename Result, typename Lane>
Result generate(Lane lane) {
  Result result;
  for (unsigned i = 0; i < Result::size(); ++i) result[i] = lane(i);
  return result;
}

/// Whichever operand is a vector. A number stands for a vector full of it.
template <typename T, unsigned N, typename Other>
vector<T, N> shape_of(const vector<T, N>&, const Other&);
template <typename Other, typename T, unsigned N>
requires std::is_convertible_v<Other, T> vector<T, N> shape_of(const Other&, const vector<T, N>&);

template <typename T, typename Operand>
T lane_of(const Operand& operand, unsigned i) {
  if constexpr (std::is_convertible_v<Operand, T>) {
    return static_cast<T>(operand);
  } else {
    return operand[i];
  }
}

template <typename Result, typename T, typename A, typename B, typename Operation>
Result combine(const A& a, const B& b, Operation operation) {
  return generate<Result>(
      [&](unsigned i) { return operation(lane_of<T>(a, i), lane_of<T>(b, i)); });
}

/// Integers wrap around, which C++ promises only of unsigned ones.
template <typename T>
using Sum = std::conditional_t<std::is_integral_v<T>, uint32_t, float>;

}  // namespace detail

template <typename T, unsigned N>
class vector {
 public:
  using value_type = T;

  vector() = default;
  template <typename... More>
  explicit vector(T first, More... more) : lanes_{first, static_cast<T>(more)...} {}

  static constexpr unsigned size() { return N; }
  /// AMD's median assigns a lane beyond the last. Here that changes nothing.
  T& operator[](unsigned i) {
    static T nowhere;
    return i < N ? lanes_[i] : nowhere;
  }
  T operator[](unsigned i) const { return i < N ? lanes_[i] : T(); }
  T get(unsigned i) const { return (*this)[i]; }
  void set(T value, unsigned i) { (*this)[i] = value; }

  void load(const T* from) { std::memcpy(lanes_, from, sizeof lanes_); }
  void store(T* to) const { std::memcpy(to, lanes_, sizeof lanes_); }

  /// `part` counts in units of M lanes.
  template <unsigned M>
  vector<T, M> extract(unsigned part) const {
    return detail::generate<vector<T, M>>([&](unsigned i) { return get(part * M + i); });
  }
  template <unsigned M>
  vector& insert(unsigned part, const vector<T, M>& lanes) {
    for (unsigned i = 0; i < M; ++i) set(lanes[i], part * M + i);
    return *this;
  }

  /// The same bytes.
  template <typename U>
  auto cast_to() const {
    return __builtin_bit_cast(vector<U, N * sizeof(T) / sizeof(U)>, *this);
  }

 private:
  T lanes_[N]{};
};

template <unsigned N>
class mask {
 public:
  static constexpr unsigned size() { return N; }
  bool& operator[](unsigned i) { return lanes_[i]; }
  bool test(unsigned i) const { return lanes_[i]; }

  mask operator~() const {
    return detail::generate<mask>([&](unsigned i) { return !test(i); });
  }
  mask operator&(const mask& other) const {
    return detail::generate<mask>([&](unsigned i) { return test(i) && other.test(i); });
  }
  mask operator|(const mask& other) const { return ~(~*this & ~other); }

 private:
  bool lanes_[N]{};
};

template <unsigned N = 0, typename T>
auto load_v(const T* from) {
  vector<T, N != 0 ? N : native_vector_length_v<T>> lanes;
  lanes.load(from);
  return lanes;
}

template <typename T, unsigned N>
void store_v(T* to, const vector<T, N>& lanes) {
  lanes.store(to);
}

template <typename T, unsigned N = native_vector_length_v<T>>
vector<T, N> broadcast(T value) {
  return detail::generate<vector<T, N>>([&](unsigned) { return value; });
}

template <typename T, unsigned N = native_vector_length_v<T>>
vector<T, N> zeros() {
  return {};
}

#define NPUFORGE_LANE_BY_LANE(name, Result, expression)                                    \
  template <typename A, typename B>                                                        \
  auto name(const A& first, const B& second) {                                             \
    using Vector = decltype(detail::shape_of(first, second));                              \
    using T = typename Vector::value_type;                                                 \
    return detail::combine<Result, T>(first, second, [](T a, T b) { return expression; }); \
  }
NPUFORGE_LANE_BY_LANE(add, Vector, T(detail::Sum<T>(a) + detail::Sum<T>(b)))
NPUFORGE_LANE_BY_LANE(sub, Vector, T(detail::Sum<T>(a) - detail::Sum<T>(b)))
NPUFORGE_LANE_BY_LANE(min, Vector, b < a ? b : a)
NPUFORGE_LANE_BY_LANE(max, Vector, a < b ? b : a)
NPUFORGE_LANE_BY_LANE(bit_and, Vector, T(a& b))
NPUFORGE_LANE_BY_LANE(bit_or, Vector, T(a | b))
NPUFORGE_LANE_BY_LANE(bit_xor, Vector, T(a ^ b))
NPUFORGE_LANE_BY_LANE(eq, mask<Vector::size()>, a == b)
NPUFORGE_LANE_BY_LANE(neq, mask<Vector::size()>, a != b)
NPUFORGE_LANE_BY_LANE(lt, mask<Vector::size()>, a < b)
NPUFORGE_LANE_BY_LANE(le, mask<Vector::size()>, a <= b)
NPUFORGE_LANE_BY_LANE(gt, mask<Vector::size()>, a > b)
NPUFORGE_LANE_BY_LANE(ge, mask<Vector::size()>, a >= b)
#undef NPUFORGE_LANE_BY_LANE

/// `second` where the mask is set. Both may be numbers.
template <typename A, typename B, unsigned N>
auto select(const A& first, const B& second, const mask<N>& takes_second) {
  if constexpr (requires { detail::shape_of(first, second); }) {
    using Vector = decltype(detail::shape_of(first, second));
    using T = typename Vector::value_type;
    return detail::generate<Vector>([&](unsigned i) {
      return takes_second.test(i) ? detail::lane_of<T>(second, i) : detail::lane_of<T>(first, i);
    });
  } else {
    return select(broadcast<A, N>(first), second, takes_second);
  }
}

template <typename T, unsigned N>
T reduce_add(const vector<T, N>& lanes) {
  detail::Sum<T> sum = 0;
  for (unsigned i = 0; i < N; ++i) sum += lanes[i];
  return T(sum);
}

template <typename T, unsigned N, typename... More>
auto concat(const vector<T, N>& first, const More&... more) {
  vector<T, N*(1 + sizeof...(More))> whole;
  unsigned part = 0;
  whole.insert(part, first);
  (whole.insert(++part, more), ...);
  return whole;
}

/// Toward higher lanes. The first lane fills those that become free.
template <typename T, unsigned N>
vector<T, N> shuffle_up_replicate(const vector<T, N>& lanes, unsigned by) {
  return detail::generate<vector<T, N>>([&](unsigned i) { return lanes[i < by ? 0 : i - by]; });
}

template <typename T, unsigned N>
vector<T, N> shuffle_down_replicate(const vector<T, N>& lanes, unsigned by) {
  return detail::generate<vector<T, N>>(
      [&](unsigned i) { return lanes[i + by < N ? i + by : N - 1]; });
}

/// AMD leaves the lanes that become free undefined.
template <typename T, unsigned N>
vector<T, N> shuffle_up(const vector<T, N>& lanes, unsigned by) {
  return shuffle_up_replicate(lanes, by);
}

template <typename T, unsigned N>
vector<T, N> shuffle_down(const vector<T, N>& lanes, unsigned by) {
  return shuffle_down_replicate(lanes, by);
}

}  // namespace aie
