// The glassheap command: its arguments and its help.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <limits>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "allocator/findings/usage/groups.h"
#include "tools/cli/verbs.h"
#include "tools/console/console.h"

namespace glassheap {
namespace {

constexpr int kMostDevices = 16;

void AddSimulation(CLI::App& verb, std::optional<std::string>& device, int& devices) {
  CLI::Option* simulate =
      verb.add_option("--simulate", device,
                      "Simulate a card, such as rtx4090 or a100-80gb,\nor an H100 with this much "
                      "usable memory")
          ->option_text("CARD|SIZE");
  verb.add_option("--devices", devices, "Simulate this many devices (default: 1)")
      ->check(CLI::Range(1, kMostDevices))
      ->needs(simulate)
      ->option_text("N");
}

CLI::App* AddRun(CLI::App& app, RunOptions& options) {
  CLI::App* verb = app.add_subcommand("run", "Run an unmodified PyTorch program on Glassheap");
  AddSimulation(*verb, options.simulate, options.devices);
  verb->add_option("--allocator", options.allocator,
                   "glassheap (default), or PyTorch's own: native\nor expandable")
      ->check(CLI::IsMember({"glassheap", "native", "expandable"}))
      ->option_text("NAME");
  verb->add_option("--out", options.out, "Write dumps here, and one as each process exits")
      ->option_text("DIR");
  verb->add_option("--record", options.record, "Record a trace for `glassheap replay`")
      ->option_text("FILE");
  verb->add_flag("--force", options.force, "Overwrite the trace if it exists");
  verb->add_flag("--check", options.check,
                 "Look for writes past a tensor's end or after its\nfree, and exit with status 3 "
                 "if there are any");
  verb->add_option("COMMAND", options.command, "The program and its arguments, after --")
      ->option_text("...");
  verb->positionals_at_end();
  verb->footer(R"(Exits with the program's status.

Examples:
  glassheap run --out dumps -- python train.py
  glassheap run --simulate rtx4090 -- python train.py   # will it fit?
  GLASSHEAP=dump_signal=USR1 glassheap run -- ./train   # kill -USR1 dumps)");
  return verb;
}

CLI::App* AddFit(CLI::App& app, FitOptions& options) {
  CLI::App* verb =
      app.add_subcommand("fit", "Find the largest batch that fits, or the cards that do");
  AddSimulation(*verb, options.simulate, options.devices);
  verb->add_option("--steps", options.steps,
                   "Stop each run after this many steps\n(default: once its peak has settled)")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()))
      ->option_text("N");
  verb->add_flag("--json", options.json, "Print JSON");
  verb->add_option("COMMAND", options.command,
                   "The program, after --, with {} in the place\nof the number to find")
      ->option_text("...");
  verb->positionals_at_end();
  verb->footer(R"(The program runs several times, and writes its own files each time.
Exits with status 3 if nothing fits, and with 1 if the program fails.

Examples:
  glassheap fit --simulate rtx4090 -- python train.py --batch {}
  glassheap fit --simulate h100 -- python train.py   # which cards suffice?
  glassheap fit -- python train.py --batch {}        # on this GPU)");
  return verb;
}

void AddGrouping(CLI::App& verb, auto& by, const std::string& purpose) {
  verb.add_option("--by", by, purpose + " by line, module, operator,\nframe or tag")
      ->check(CLI::IsMember(std::vector<std::string>(kGroupingNames.begin(), kGroupingNames.end())))
      ->option_text("KIND");
}

CLI::App* AddReport(CLI::App& app, ReportOptions& options) {
  CLI::App* verb = app.add_subcommand("report", "Say where the memory is, and what to do about it");
  verb->add_option("FILE", options.files,
                   "Dumps, PyTorch snapshots, or a folder of dumps;\nseveral are read as ranks")
      ->required()
      ->option_text("...");
  verb->add_flag("--json", options.json, "Print JSON");
  AddGrouping(*verb, options.by, "Sum the memory");
  verb->add_option("--fail-on", options.fail_on,
                   "Exit with status 3 on a finding of this kind;\nrepeat it, or use commas")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("KIND");
  verb->footer(R"(Examples:
  glassheap report snapshot.pickle
  glassheap report oom-1234-1.glassheap.json --by module
  glassheap report dumps/oom-*.glassheap.json     # which rank failed first?
  glassheap report dumps --fail-on growth,lingering_graph)");
  return verb;
}

CLI::App* AddMap(CLI::App& app, MapOptions& options) {
  CLI::App* verb = app.add_subcommand("map", "Draw the blocks, in the terminal or as a web page");
  verb->add_option("FILE", options.file, "A dump or a PyTorch snapshot")
      ->required()
      ->option_text(" ");
  AddGrouping(*verb, options.by, "Letter the blocks");
  CLI::Option* html =
      verb->add_option("--html", options.html, "Write one self-contained page")->option_text("OUT");
  verb->add_flag("--force", options.force, "Overwrite OUT if it exists")
      ->needs(html)
      ->option_text(" ");
  verb->footer(R"(Examples:
  glassheap map snapshot.pickle
  glassheap map snapshot.pickle --html map.html)");
  return verb;
}

CLI::App* AddDiff(CLI::App& app, DiffOptions& options) {
  CLI::App* verb = app.add_subcommand("diff", "Show by site what appeared, went, grew and shrank");
  verb->add_option("BEFORE", options.before, "A dump or a PyTorch snapshot")
      ->required()
      ->option_text(" ");
  verb->add_option("AFTER", options.after, "A later one")->required()->option_text(" ");
  AddGrouping(*verb, options.by, "Compare the peaks");
  verb->add_flag("--json", options.json, "Print JSON");
  verb->footer(R"(Example:
  glassheap diff epoch1.glassheap.json epoch2.glassheap.json)");
  return verb;
}

CLI::App* AddExplain(CLI::App& app, ExplainOptions& options) {
  CLI::App* verb = app.add_subcommand("explain", "Explain PyTorch's out-of-memory errors in a log");
  verb->add_option("LOG", options.logs, "Text, gzip or xz; standard input by default")
      ->option_text("...");
  verb->add_flag("--json", options.json, "Print JSON");
  verb->footer(R"(Examples:
  glassheap explain slurm-4242.out
  kubectl logs trainer-0 | glassheap explain)");
  return verb;
}

CLI::App* AddTop(CLI::App& app, TopOptions& options) {
  CLI::App* verb = app.add_subcommand("top", "Watch the memory of running jobs");
  verb->add_option("PID", options.pid, "A process or its launcher (default: all of yours)")
      ->check(CLI::PositiveNumber)
      ->option_text(" ");
  verb->add_flag("--once", options.once, "Print one view and exit");
  verb->add_flag("--json", options.json, "Print each process's report as JSON, once");
  verb->footer(R"(Examples:
  glassheap top
  glassheap top 4242 --json)");
  return verb;
}

CLI::App* AddDump(CLI::App& app, DumpOptions& options) {
  CLI::App* verb = app.add_subcommand("dump", "Take a dump of a running job, even one that hangs");
  verb->add_option("PID", options.pid, "The process")
      ->required()
      ->check(CLI::PositiveNumber)
      ->option_text(" ");
  verb->add_option("FILE", options.file, "Default: dump-PID-N.glassheap.json")->option_text(" ");
  verb->add_flag("--force", options.force, "Overwrite FILE if it exists");
  verb->footer(R"(Example:
  glassheap dump 4242 now.glassheap.json)");
  return verb;
}

CLI::App* AddDoctor(CLI::App& app, DoctorOptions& options) {
  CLI::App* verb = app.add_subcommand("doctor", "Check that Glassheap works on this machine's GPU");
  verb->add_option("CHECK", options.checks,
                   "kernels, aliases, page_moves, capture, sharing,\npeers, spill, check or prices "
                   "(default: all)")
      ->option_text("...");
  verb->add_option("--simulate", options.simulate, "Use simulated devices of this size")
      ->option_text("SIZE");
  verb->add_flag("--json", options.json, "Print JSON");
  verb->footer(R"(Exits with status 3 if a check fails, and with 1 if there is no GPU.

Examples:
  glassheap doctor
  CUDA_VISIBLE_DEVICES=2,3 glassheap doctor peers --json)");
  return verb;
}

// What follows `run ... --` or `fit ... --` is the user's command, which the parser must not look
// at.
std::vector<std::string> TakeCommand(std::vector<std::string>& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end() || (arguments.front() != "run" && arguments.front() != "fit"))
    return {};
  std::vector<std::string> command(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return command;
}

int UsageError(const CLI::App& app, const CLI::ParseError& error) {
  if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
  const std::vector<CLI::App*> verbs = app.get_subcommands();
  const std::string verb = verbs.empty() ? "" : verbs.front()->get_name() + " ";
  return Fail(absl::StrCat(error.what(), " (see `glassheap ", verb, "--help`)"), kExitUsage);
}

int Main(std::vector<std::string> arguments) {
  if (arguments.empty()) arguments = {"help"};
  if (arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (arguments.front() == "replay") return ReplayVerb({arguments.begin() + 1, arguments.end()});

  CLI::App app("Glassheap: a CUDA allocator for PyTorch that says where the memory went.",
               "glassheap");
  app.set_version_flag("--version", "glassheap " GLASSHEAP_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(24);
  RunOptions run;
  FitOptions fit;
  ReportOptions report;
  MapOptions map;
  DiffOptions diff;
  ExplainOptions explain;
  TopOptions top;
  DumpOptions dump;
  DoctorOptions doctor;
  const CLI::App* run_verb = AddRun(app, run);
  const CLI::App* fit_verb = AddFit(app, fit);
  const CLI::App* top_verb = AddTop(app, top);
  const CLI::App* dump_verb = AddDump(app, dump);
  const CLI::App* report_verb = AddReport(app, report);
  const CLI::App* map_verb = AddMap(app, map);
  const CLI::App* diff_verb = AddDiff(app, diff);
  const CLI::App* explain_verb = AddExplain(app, explain);
  app.add_subcommand("replay", "Run a recorded trace through an allocator");
  const CLI::App* doctor_verb = AddDoctor(app, doctor);
  app.footer(R"(Examples:
  glassheap run -- python train.py
  glassheap report --help)");

  const auto is_named = [&](const CLI::App* verb) { return verb->check_name(arguments.front()); };
  if (!arguments.front().starts_with('-') && std::as_const(app).get_subcommands(is_named).empty()) {
    return UsageError(app, CLI::ValidationError("'" + arguments.front() + "' is no verb"));
  }
  const std::vector<std::string> command = TakeCommand(arguments);
  std::ranges::reverse(arguments);  // As CLI11 wants them.
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return UsageError(app, error);
  }
  std::vector<std::string>& words = fit_verb->parsed() ? fit.command : run.command;
  // Without a separator of its own, the first "--" was the command's.
  if (!words.empty() && !command.empty()) words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  if (run_verb->parsed()) return RunVerb(run);
  if (fit_verb->parsed()) return FitVerb(fit);
  if (top_verb->parsed()) return TopVerb(top);
  if (dump_verb->parsed()) return DumpVerb(dump);
  if (report_verb->parsed()) return ReportVerb(report);
  if (map_verb->parsed()) return MapVerb(map);
  if (diff_verb->parsed()) return DiffVerb(diff);
  if (explain_verb->parsed()) return ExplainVerb(explain);
  if (doctor_verb->parsed()) return DoctorVerb(doctor);
  return UsageError(app, CLI::RequiredError("A verb"));
}

}  // namespace
}  // namespace glassheap

int main(int argc, char** argv) {
  try {
    return glassheap::Main({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    glassheap::PrintError("this machine has too little memory for that");
  } catch (const std::exception& error) {
    glassheap::PrintError(error.what());
  }
  return glassheap::kExitFailure;
}
