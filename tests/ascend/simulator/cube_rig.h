// Matrices in device memory, and the steps of a product on a cube core.
#pragma once

#include <random>

#include "rig.h"

namespace wavetile::test {

/// Small whole numbers, so that each type holds them and their products exactly.
struct HostMatrix {
  HostMatrix(int height, int width, unsigned seed) : rows(height), columns(width) {
    std::minstd_rand random(seed);
    for (int i = 0; i < rows * columns; ++i) values.push_back(static_cast<float>(random() % 9) - 4);
  }

  float at(int row, int column) const { return values[row * columns + column]; }

  Floats transposed() const {
    Floats turned;
    for (int i = 0; i < rows * columns; ++i) turned.push_back(at(i % rows, i / rows));
    return turned;
  }

  Floats times(const HostMatrix& other) const {
    Floats product;
    for (int i = 0; i < rows * other.columns; ++i) {
      float& sum = product.emplace_back(0);
      for (int k = 0; k < columns; ++k)
        sum += at(i / other.columns, k) * other.at(k, i % other.columns);
    }
    return product;
  }

  int rows;
  int columns;
  Floats values;
};

template <class T>
DeviceFloats upload(const Floats& values) {
  std::vector<T> elements(values.size());
  std::ranges::transform(values, elements.begin(),
                         [](float value) { return static_cast<T>(value); });
  Floats words(CeilDivision(static_cast<int32_t>(elements.size() * sizeof(T)), 4));
  std::memcpy(words.data(), elements.data(), elements.size() * sizeof(T));
  return DeviceFloats(words);
}

template <class T>
Floats download(const DeviceFloats& memory, size_t count) {
  std::vector<T> elements(count);
  std::memcpy(static_cast<void*>(elements.data()), memory.values().data(), count * sizeof(T));
  Floats values(count);
  std::ranges::transform(elements, values.begin(),
                         [](T element) { return static_cast<float>(element); });
  return values;
}

constexpr int fractals_of(int size, int side = 16) { return (size + side - 1) / side; }

/// Tensors in each memory of a cube core, and the instructions that pass a product through them.
template <class T>
struct CubeSteps {
  using Sum = typename GetMmDstType<T>::Type;
  static constexpr int width = 32 / sizeof(T);
  static constexpr uint32_t fractal = 16 * width;
  static constexpr uint32_t elements = 32768 / sizeof(T);

  /// Copies a row-major matrix to L1, where a strip has room for `room` rows.
  static void to_l1(const LocalTensor<T>& dst, const DeviceFloats& src, int rows, int columns,
                    int room = 0) {
    DataCopy(
        dst, src.tensor<T>(),
        Nd2NzParams{1, rows, columns, 0, columns, room > 0 ? room : fractals_of(rows) * 16, 1, 0});
  }

  /// B is in GM as N by K, so neither factor needs a transpose.
  void load(const DeviceFloats& a, const DeviceFloats& b, int m, int n, int k) const {
    to_l1(a1, a, m, k);
    to_l1(b1, b, n, k);
    synchronise<HardEvent::MTE2_MTE1>();
    const int deep = fractals_of(k, width);
    for (int i = 0; i < fractals_of(m); ++i)
      LoadData(a2[static_cast<uint32_t>(i * deep) * fractal], a1,
               {i, deep, fractals_of(m), 0, 0, false, 0});
    LoadData(b2, b1, {0, deep * fractals_of(n), 1, 0, 0, false, 0});
    synchronise<HardEvent::MTE1_M>();
  }

  void multiply(int m, int n, int k) const {
    Mmad(c, a2, b2, {m, n, k, 0, false, true});
    synchronise<HardEvent::M_FIX>();
  }

  static FixpipeParamsV220 whole(int m, int n) {
    return {n, m, fractals_of(m) * 16, static_cast<uint32_t>(n)};
  }

  LocalTensor<T> a1{TPosition::A1, 0, elements};
  LocalTensor<T> b1{TPosition::B1, 32768, elements};
  LocalTensor<T> a2{TPosition::A2, 0, elements};
  LocalTensor<T> b2{TPosition::B2, 0, elements};
  LocalTensor<Sum> c{TPosition::CO1, 0, 16384};
};

}  // namespace wavetile::test
