// Random patterns, scalings and options, each made from a seed.
#pragma once

#include <cmath>
#include <optional>

#include "support/devices.hpp"
#include "support/lapack.hpp"
#include "support/problems.hpp"

namespace frond::test {

enum class Family { definite, indefinite, saddle_point, complex_symmetric, general };

inline bool is_hermitian(Family family, bool complex) {
  return family != Family::general && (family != Family::complex_symmetric || !complex);
}

// Entries have few bits, so that a singular matrix is exactly singular.
class Generator {
 public:
  Generator(Random& random, bool complex)
      : random_(random),
        complex_(complex),
        n_(1 + random.below(random.pick({6, 40, 100, 200}))),
        reach_(random.pick({3, 12, n_})),
        degree_(random.pick({1, 2, 4, 12})) {}

  Entries make(Family family) {
    if (family == Family::definite) return sum_of_squares();
    Entries a{n_};
    const int primal = family == Family::saddle_point ? n_ - n_ / 3 : n_;
    const std::vector<int> mate = random_.permutation(n_);
    for (int i = 0; i < n_; ++i) {
      if (family == Family::general) a(i, mate[i]) = number();
      if (i < primal && !random_.one_in(3)) a(i, i) = number().real();
      for (int k = 0; k < degree_; ++k) {
        const int j = near(i) % primal;
        if (j == i) continue;
        a(i, j) = number();
        if (family != Family::general) a(j, i) = mirror(family, a(i, j));
      }
    }
    return a;
  }

  // Appends rows and columns that combine others, some with a small part in the dependence.
  void add_dependences(Entries& a, Family family) {
    for (int count = random_.pick({1, 2, 10}); count > 0; --count, ++a.n) {
      const std::map<int, Complex> right = combination();
      const std::map<int, Complex> left = family == Family::general ? combination() : right;
      for (const auto& [at, value] : std::map(a.values)) {
        if (right.contains(at.second)) a(at.first, a.n) += value * right.at(at.second);
      }
      for (const auto& [at, value] : std::map(a.values)) {
        if (left.contains(at.first)) a(a.n, at.second) += mirror(family, left.at(at.first)) * value;
      }
    }
  }

 private:
  Complex number() {
    return {random_.pick({-3., -2., -1., 1., 2., 3.}), complex_ ? random_.below(5) - 2. : 0.};
  }
  int near(int i) { return (i + random_.below(reach_)) % n_; }
  static Complex mirror(Family family, Complex value) {
    return family == Family::complex_symmetric ? value : std::conj(value);
  }

  std::map<int, Complex> combination() {
    std::map<int, Complex> weights;
    for (int count = random_.below(5); count > 0; --count) {
      weights[random_.below(n_)] = number() / random_.pick({1., 1., 32.});
    }
    return weights;
  }

  Entries sum_of_squares() {
    Entries a{n_};
    for (int k = 0; k < n_; ++k) {
      std::map<int, Complex> v;
      for (int count = std::min(degree_, 3); count > 0; --count) v[near(k)] = number();
      v[k] = 7;
      for (const auto& [i, left] : v) {
        for (const auto& [j, right] : v) a(i, j) += left * std::conj(right);
      }
    }
    return a;
  }

  Random& random_;
  bool complex_;
  int n_;
  int reach_;
  int degree_;
};

struct RandomTrial {
  Entries core;    // on which the references work
  Entries scaled;  // R core C, renumbered
  double log_scale = 0;
  bool hermitian = false;
  bool from_values = false;
  Options options = small_tree_options();
};

inline void choose_options(RandomTrial& trial, Family family, bool scaled, Random& random) {
  Options& options = trial.options;
  const Kind own = family == Family::definite  ? Kind::cholesky
                   : family == Family::general ? Kind::lu
                                               : Kind::ldlt;
  options.kind(random.pick({Kind::automatic, own, own, Kind::lu}));
  options.set("ordering", random.pick({"auto", "nd", "metis", "amd", "colamd", "rcm", "natural"}));
  if (random.one_in(8)) options.permutation(random.permutation(trial.core.n));
  options.set("matching", random.pick({"auto", "auto", "none", "structural", "weighted"}));
  options.set("scaling", scaled ? random.pick({"auto", "auto", "matching"})
                                : random.pick({"auto", "none", "equilibrate", "matching"}));
  options.pivot_threshold(random.pick({0.01, 0.01, 0.1, 0.5, 1.0}));
  options.gpu_front_threshold(random.pick({4, 16, 48}));
  trial.from_values = !random.one_in(3);
  options.set("fronts", random.pick({"auto", "always", "never"}));
  options.set("block_triangular", random.pick({"auto", "always", "never"}));
}

inline RandomTrial make_trial(int seed, bool complex, bool single) {
  Random random(seed);
  const Family family = random.pick({Family::definite, Family::indefinite, Family::saddle_point,
                                     Family::complex_symmetric, Family::general, Family::general});
  RandomTrial trial;
  Generator generator(random, complex);
  trial.core = generator.make(family);
  if (random.one_in(3)) generator.add_dependences(trial.core, family);
  trial.hermitian = is_hermitian(family, complex);
  const int n = trial.scaled.n = trial.core.n;

  const double decades = random.pick({0, 0, single ? 3 : 8});
  std::vector<double> rows(n);
  std::vector<double> columns(n);
  for (int i = 0; i < n; ++i) {
    rows[i] = columns[i] = std::pow(10, random.between(-decades, decades));
    if (family == Family::general) columns[i] = std::pow(10, random.between(-decades, decades));
    trial.log_scale += std::log(rows[i] * columns[i]);
  }
  const std::vector<int> name = random.permutation(n);
  for (const auto& [at, value] : trial.core.values) {
    trial.scaled(name[at.first], name[at.second]) = value * (rows[at.first] * columns[at.second]);
  }
  choose_options(trial, family, decades > 0, random);
  return trial;
}

inline std::string describe(const RandomTrial& trial) {
  std::string text = trial.log_scale != 0 ? "scaled, " : "";
  text += trial.from_values ? "from values" : "from the pattern";
  for (const char* name : {"kind", "ordering", "matching", "scaling", "pivot_threshold", "fronts",
                           "block_triangular"}) {
    text += ", " + trial.options.get(name);
  }
  return text;
}

// The rank, if a wide gap in the singular values makes it certain.
inline std::optional<int> decisive_rank(const DenseMatrix<Complex>& a, bool single) {
  const std::vector<double> sizes = singular_values(a);
  const auto count_above = [&](double part) {
    return std::count_if(sizes.begin(), sizes.end(), [&](double s) { return s > part * sizes[0]; });
  };
  const auto rank = count_above(single ? 1e-3 : 1e-7);
  return rank == count_above(1e-14) ? std::optional<int>(rank) : std::nullopt;
}

}  // namespace frond::test
