// Harwell-Boeing and Rutherford-Boeing: the types, Fortran's formats, and the faults.
#include "io/files.hpp"

namespace frond::test {
namespace {

using namespace std::complex_literals;
using RutherfordBoeing = FileTest;

// A 2 x 2 matrix with the entries (1, 1), (2, 1) and (2, 2).
std::string file(const std::string& type, const std::string& format, const std::string& values) {
  return "A title                                                                 KEY\n"
         "             3             1             1             1\n" +
         type +
         "                        2             2             3             0\n"
         "(3I2)           (3I1)           " +
         format + "\n 1 3 4\n122\n" + values;
}

std::string clean() {
  return file("RUA", "(3E9.2)", " 1.50E+00-2.00E+00 3.00E+02\n");
}

Rows expected() {
  return {{1.5, 0}, {-2, 300}};
}

TEST_F(RutherfordBoeing, EveryType) {
  EXPECT_EQ(matrix(clean()), expected());
  EXPECT_EQ(matrix(file("rsa", "(3F3.0)", " 1. 2. 3.\n")), (Rows{{1, 2}, {2, 3}}));
  EXPECT_EQ(matrix(file("RZA", "(3F3.0)", " 0. 2. 0.\n")), (Rows{{0, -2}, {2, 0}}));
  EXPECT_EQ(matrix(file("iua", "(3I2)", " 1-2 3\n")), (Rows{{1, 0}, {-2, 3}}));
  EXPECT_EQ(matrix(file("psa", "", "")), (Rows{{1, 1}, {1, 1}}));
  EXPECT_EQ(matrix(file("CHA", "(3F3.0)", " 1. 0. 2.\n 5. 3. 0.\n")),
            (Rows{{1, 2. - 5i}, {2. + 5i, 3}}));
}

TEST_F(RutherfordBoeing, FortranFormats) {
  const std::pair<const char*, const char*> sections[] = {
      {"(2D9.2)", " 0.15D+01-0.20D+01\n 0.30D+03\n"},
      {"(1P,3E9.2)", " 1.50E+00-2.00E+00 3.00E+02\n"},
      {"(1P3F7.1)", "   15.0  -20.0 3000.0\n"},  // the scale factor acts where no exponent is
      {"(3(1E9.2))", " 1.50E 00-2.00E 00 3.00E 02\n"},
      {"(3ES10.2E3)", " 1.50E+000-2.00E+000 3.00E+002\n"},
      {"( 3e8.2 )", "1.50+000-2.0+0003.00+002\n"},
      {"(E9.2)", " 1.50E+00\n-2.00E+00\n 3.00E+02\n"},
      {"(3E26.18)", "1.5 -2.0 300.0\n"}};  // not as wide as declared
  for (const auto& [format, values] : sections) {
    EXPECT_EQ(matrix(file("RUA", format, values)), expected()) << format;
  }
}

TEST_F(RutherfordBoeing, RightHandSidesArePassedOver) {
  std::string text = replaced(clean(), "1\nRUA", "1             1\nRUA");
  text = replaced(text, "(3E9.2)\n", "(3E9.2)             (3E9.2)\nF                          1\n");
  EXPECT_EQ(matrix(text + " 7.00E+00 8.00E+00\n"), expected());
}

TEST_F(RutherfordBoeing, AsPeopleSaveIt) {
  for (const std::string& text :
       {replaced(clean(), "\n", "\r\n"), replaced(clean(), "\n", "   \n\n"),
        replaced(clean(), "+02\n", "+02"), replaced(clean(), "    ", "\t"),
        "\xef\xbb\xbf" + clean(), clean().substr(clean().find('\n'))}) {
    EXPECT_EQ(matrix(text), expected()) << text;
  }
}

TEST_F(RutherfordBoeing, FaultsNameThePlaceAndTheCause) {
  struct Fault {
    const char* from;
    const char* to;
    const char* cause;
  };
  const Fault faults[] = {
      {"RUA", "RUE", "line 3: the matrix is in elemental form"},
      {"RUA", "QUA", "line 3: the matrix has its values in another file"},
      {"RUA", "XYZ", "line 3: the format is unknown"},
      {"2             3", "5             3", "line 3: the matrix is 2 x 5, which is not square"},
      {"3             0", "2000000000    0", "line 3: the header promises 2000000000 entries"},
      {"(3E9.2)", "", "line 4: the format of the values is missing"},
      {"(3I1)", "(3A1)", "line 4: the format of the row indices is '(3A1)'"},
      {" 1 3 4", " 0 2 3", "line 5: the column pointer '0' is out of range"},
      {" 1 3 4", " 1 4 3", "line 5: the column pointer '3' is out of range"},
      {" 1 3 4", " 1 3 3", "line 5: the last column pointer is 3"},
      {"122", "132", "line 6: the row index '3' is out of range"},
      {" 3.00E+02", "      NaN", "line 7: the value 'NaN' is not finite"},
      {" 3.00E+02", "      300", "line 7: the value '300' is ambiguous"},
      {" 1.50E+00-2.00E+00 3.00E+02\n", "", "the file ends where a value should follow"}};
  for (const auto& [from, to, cause] : faults) {
    EXPECT_THAT(refusal(replaced(clean(), from, to)), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace frond::test
