// The arguments and the help. The library's options come from its own table.
#include "command.hpp"

#include <frond/error.hpp>
#include <frond/gallery.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <limits>

#include "inputs.hpp"

namespace frond::cli {
namespace {

constexpr int max_repeat = 1'000'000;

constexpr const char* solve_examples = R"(  frond solve stiffness.mtx --rhs loads.mtx --out x.mtx
  frond solve gallery:poisson3d:50 --device cpu --repeat 5 --json
  frond solve stiffness.mtx --schur interface.txt --out complement.mtx
  frond solve stiffness.mtx --save factors.frond
  frond solve --load factors.frond --rhs loads.mtx --out x.mtx
)";
constexpr const char* iterate_examples =
    R"(  frond iterate gallery:upwind:60 --pc ilu --level 1 --rtol 1e-10
  frond iterate jacobian.rua.gz --pc fallback --rhs b.mtx --out x.mtx
)";
constexpr const char* analyse_examples = R"(  frond analyse jacobian.rua.gz --ordering amd
  frond analyse gallery:poisson2d:100 --ordering nd --plot tree.svg
)";

std::string closing_help(const std::string& examples) {
  return "Examples:\n" + examples + R"(
Exit status:
  0 the answer can be trusted     1 numerical failure
  2 bad input or usage            3 out of memory or a device fault)";
}

std::string gallery_help() {
  std::string text = "Built-in problems, as gallery:NAME:SIZE:\n";
  for (const GalleryProblem& problem : gallery_problems()) {
    std::string name(problem.name);
    name.resize(14, ' ');
    text.append("  ").append(name).append(problem.description).append("\n");
  }
  return text + "\n";
}

// CLI11 would join a default to the last choice, and leave a description on one line, however long.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_min() == 0 ? "" : " " + option->get_type_name();
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    constexpr std::size_t page_width = 100;
    std::string text = option->get_description();
    if (!option->get_default_str().empty()) text += " [" + option->get_default_str() + "]";
    const std::size_t room = page_width - get_column_width();
    for (std::size_t line = 0; text.size() - line > room; ++line) {
      line = text.rfind(' ', line + room);
      text.at(line) = '\n';
    }
    return text;
  }
};

// What the parser holds until all the arguments are in.
struct Pending {
  std::string device = "auto";
  int gpu = 0;
  int threads = 0;
};

template <class T>
CLI::Option* add_optional(CLI::App& app, const char* flag, std::optional<T>& value,
                          const char* type, const char* help) {
  const auto store = [&value](const T& given) { value = given; };
  return app.add_option_function<T>(flag, store, help)->type_name(type);
}

void add_library_options(CLI::App& app, Options& options) {
  for (const OptionInfo& info : Options::table()) {
    std::string flag = "--" + std::string(info.name);
    std::replace(flag.begin(), flag.end(), '_', '-');
    const auto store = [&options, info](const std::string& value) {
      options.set(info.name, value);
    };
    app.add_option_function<std::string>(flag, store, std::string(info.help))
        ->type_name(info.type == "boolean" ? "true|false" : std::string(info.type))
        ->default_str(std::string(info.default_value))
        ->group("Solver options");
  }
}

void add_arguments(CLI::App& app, Command& command, Pending& pending, const char* examples) {
  app.option_defaults()->take_last();
  app.add_option("MATRIX", command.matrix,
                 "Matrix Market, Harwell-Boeing, Rutherford-Boeing, PETSc, MATLAB or SciPy, "
                 "which may be compressed or in an archive. FILE:MEMBER picks one of several, - "
                 "is standard input, and gallery:NAME:SIZE is built in")
      ->type_name("")
      ->required();
  add_optional(
      app, "--rhs", command.rhs, "FILE",
      "Right-hand sides, one a column: a file as for MATRIX, or text, CSV or .npy; without "
      "it, b = A * ones");
  add_optional(app, "--out", command.out, "FILE",
               "Where to write the solution, as a Matrix Market array, if it can be trusted; "
               "- is standard output");
  add_optional(app, "--permutation", command.permutation, "FILE",
               "Your own ordering: a column of the unknowns, numbered from 1");
  app.add_option("--device", pending.device, "Where to factor and solve")
      ->type_name("auto|cpu|gpu|hybrid")
      ->capture_default_str();
  app.add_option("--gpu", pending.gpu, "Which GPU, as CUDA numbers them")
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--threads", pending.threads,
                 "Host threads; 0 follows OMP_NUM_THREADS, or else the cores and the CPU quota")
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--repeat", command.repeat, "Run N times, and report the median times")
      ->type_name("N")
      ->check(CLI::Range(1, max_repeat).description(""));
  app.add_flag("--json")
      ->description("Print one JSON object, on failure too")
      ->disable_flag_override();
  add_library_options(app, command.options);
  app.footer("Defaults are in brackets.\n\n" + gallery_help() + closing_help(examples));
}

// The short names of the library's options.
void add_iteration_flags(CLI::App& app, Command& command) {
  const auto alias = [&](const char* flag, const char* option, const char* help) {
    const auto store = [&command, option](const std::string& value) {
      command.options.set(option, value);
    };
    return app.add_option_function<std::string>(flag, store, help);
  };
  alias("--method", "krylov_method", "The iteration")
      ->type_name("auto|cg|gmres|bicgstab|chebyshev")
      ->default_str("auto");
  app.add_option("--pc", command.preconditioner,
                 "The preconditioner; auto picks jacobi or ilu, and fallback goes on to direct")
      ->check(CLI::IsMember(
                  {"auto", "ilu", "ssor", "jacobi", "chebyshev", "direct", "fallback", "none"})
                  .description(""))
      ->type_name("auto|ilu|ssor|jacobi|chebyshev|direct|fallback|none")
      ->capture_default_str();
  const auto precision = [&command](const std::string& name) {
    command.single_preconditioner = name == "single";
  };
  app.add_option_function<std::string>("--pc-precision", precision,
                                       "Of the preconditioner; the iteration stays in double")
      ->check(CLI::IsMember({"double", "single"}).description(""))
      ->type_name("double|single")
      ->default_str("double");
  alias("--level", "fill_level", "The level of fill of ilu")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""))
      ->type_name("K");
  alias("--rtol", "relative_tolerance", "The true |b - A x| / |b| to reach")
      ->check(CLI::Validator(CLI::PositiveNumber).description(""))
      ->type_name("R")
      ->default_str("1e-8");
}

// The preconditioner decides whether the factors are exact, and x starts at zero.
void settle_iteration(Command& command) {
  Options& options = command.options;
  if (command.preconditioner == "auto" && command.permutation) command.preconditioner = "ilu";
  if (command.preconditioner == "direct") options.fill_level(-1);
  if (command.preconditioner == "ilu" && options.get("fill_level") == "-1") options.fill_level(0);
  if (command.preconditioner != "fallback") options.apply_only(true);
  options.initial_guess(false);
}

Device device_named(const std::string& name) {
  for (const Device device : {Device::automatic, Device::cpu, Device::gpu, Device::hybrid}) {
    if (to_string(device) == name) return device;
  }
  throw CLI::ValidationError("--device takes one of auto|cpu|gpu|hybrid, not '" + name + "'");
}

void check_combinations(const Command& command) {
  if (command.matrix.empty() && !command.load) throw CLI::RequiredError("MATRIX");
  if (command.load && command.permutation) {
    throw CLI::ValidationError("--load brings its own ordering, and cannot go with --permutation");
  }
  if ((command.matrix == "-") + (command.rhs == "-") + (command.permutation == "-") +
          (command.schur == "-") >
      1) {
    throw CLI::ValidationError("only one input can be -, the standard input");
  }
  const std::string ordering = command.options.get("ordering");
  if (command.permutation && ordering != "auto" && ordering != "given") {
    throw CLI::ValidationError("--permutation cannot go with another --ordering");
  }
  if (command.schur && (command.inverse_diagonal || command.load)) {
    throw CLI::ValidationError("--schur cannot go with --inverse-diagonal or --load");
  }
  if ((command.rhs || command.profile) && (command.schur || command.inverse_diagonal)) {
    throw CLI::ValidationError(
        "--schur and --inverse-diagonal replace the solve, and so cannot go with --rhs or "
        "--profile");
  }
  if (command.action == Action::solve && command.options.get("apply_only") == "true") {
    throw CLI::ValidationError("solve checks its answer, and so cannot go with --apply-only");
  }
  if (command.single_preconditioner &&
      (command.preconditioner == "fallback" || command.preconditioner == "none")) {
    throw CLI::ValidationError("--pc-precision single cannot go with --pc " +
                               command.preconditioner);
  }
  if (command.plot && !command.plot->ends_with(".svg")) {
    throw CLI::ValidationError("--plot takes a file name that ends in .svg");
  }
  if (command.plot && command.options.get("drop_tolerance") != "-1") {
    throw CLI::ValidationError("--plot draws an analysis, and cannot go with --drop-tolerance");
  }
}

}  // namespace

std::optional<Command> parse_command(int argc, const char* const* argv) {
  Command command;
  Pending pending;
  CLI::App app("Frond solves sparse linear systems on CPUs and NVIDIA GPUs.", "frond");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "frond " FROND_VERSION);
  app.require_subcommand(1);
  app.footer("Run 'frond SUBCOMMAND --help' for its flags.\n\n" +
             closing_help(std::string(solve_examples) + iterate_examples + analyse_examples));
  CLI::App* solve = app.add_subcommand("solve", "Factor a matrix, solve, and check the answer");
  CLI::App* iterate = app.add_subcommand("iterate", "Solve by a preconditioned Krylov method");
  CLI::App* analyse = app.add_subcommand("analyse", "Predict a factorization's size and cost");
  analyse->alias("analyze");
  add_arguments(*solve, command, pending, solve_examples);
  solve
      ->add_flag("--profile", command.profile,
                 "Run again, and show the time by phase, tree level and front size")
      ->disable_flag_override();
  solve->get_option("MATRIX")->required(false);
  add_optional(*solve, "--save", command.save, "FILE", "Where to save the factorization");
  add_optional(*solve, "--load", command.load, "FILE",
               "Begin with a saved analysis or factorization; the latter needs no MATRIX");
  add_optional(*solve, "--schur", command.schur, "FILE",
               "In place of x, the Schur complement on these unknowns: a column, numbered from 1");
  solve
      ->add_flag("--inverse-diagonal", command.inverse_diagonal,
                 "In place of x, the diagonal of the inverse")
      ->disable_flag_override();
  add_arguments(*iterate, command, pending, iterate_examples);
  add_iteration_flags(*iterate, command);
  add_arguments(*analyse, command, pending, analyse_examples);
  add_optional(*analyse, "--plot", command.plot, "FILE.svg",
               "Draw the matrix, its fill, and the tree with each front's device");
  add_optional(*analyse, "--save", command.save, "FILE", "Where to save the analysis");
  try {
    app.parse(argc, argv);
    command.action = solve->parsed()     ? Action::solve
                     : iterate->parsed() ? Action::iterate
                                         : Action::analyse;
    command.context =
        Context(device_named(pending.device), pending.gpu).with_threads(pending.threads);
    check_combinations(command);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::string cause =
        app.get_subcommands().empty()
            ? "expected 'frond solve MATRIX', 'frond iterate MATRIX' or 'frond analyse MATRIX'"
            : error.what();
    throw Error(ErrorCode::invalid_argument, cause + " (see 'frond --help')");
  }
  if (iterate->parsed()) settle_iteration(command);
  if (command.permutation) command.options.permutation(load_permutation(*command.permutation));
  return command;
}

}  // namespace frond::cli
