#include "hooks/python/models/python_program.h"

#include <Python.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hooks/python/cpython/objects.h"
#include "hooks/python/frames/module_type.h"
#include "hooks/python/models/find_models.h"
#include "hooks/python/models/model_reading.h"
#include "hooks/python/models/next_calls.h"
#include "hooks/sites/blocks/tensor_uses.h"
#include "hooks/sites/labels/module_table.h"
#include "hooks/sites/program_reader.h"

namespace glassheap {
namespace {

// Each other thread that wants the GIL may have it for 5 ms first.
constexpr auto kLongestWait = std::chrono::milliseconds(100);
constexpr size_t kLongestSource = 200;

using Frames = std::vector<RunningFrame>;

// torch.fx keeps a graph's source, and gives it to linecache only when that is asked for a line.
std::vector<std::string> LinesOfGraph(std::string_view file) {
  PyObject* loader = DictionaryOf(GlobalOf("torch.fx.graph_module", "_loader"));
  const std::string_view source = TextOf(ItemOf(ItemOf(loader, "eval_cache"), file));
  if (source.empty()) return {};
  return absl::StrSplit(source, '\n');
}

// Of a notebook's cell, which has no file.
std::vector<std::string> CachedLines(std::string_view file) {
  PyObject* entry = ItemOf(GlobalOf("linecache", "cache"), file);
  if (entry == nullptr || !PyTuple_Check(entry) || PyTuple_GET_SIZE(entry) < 3) return {};
  PyObject* list = PyTuple_GET_ITEM(entry, 2);
  std::vector<std::string> lines;
  for (Py_ssize_t i = 0; PyList_Check(list) && i < PyList_GET_SIZE(list); ++i) {
    lines.emplace_back(TextOf(PyList_GET_ITEM(list, i)));
  }
  return lines;
}

void AddCellSources(std::vector<Site>& sites) {
  absl::flat_hash_map<std::string_view, std::vector<std::string>> cells;
  for (Site& site : sites) {
    if (!site.where.starts_with('<') && !site.where.starts_with("ipykernel_")) continue;
    const auto shown = std::ranges::find_if(site.frames, [&](const Frame& frame) {
      return absl::StrCat(frame.file, ":", frame.line).ends_with(site.where);
    });
    if (shown == site.frames.end()) continue;
    const auto [cell, added] = cells.try_emplace(shown->file);
    if (added) cell->second = CachedLines(shown->file);
    if (shown->line - 1 >= cell->second.size()) continue;
    site.source =
        absl::StripAsciiWhitespace(cell->second[shown->line - 1]).substr(0, kLongestSource);
  }
}

PyObject* ModuleOf(const RunningFrame& frame) {
  PyObject* self = ValueOfLocal(frame, "self");
  return self != nullptr && IsModuleOfModel(self) ? self : nullptr;
}

uint64_t NumberIn(PyObject* object, std::string_view name) {
  PyObject* value = ItemOf(DictionaryOf(object), name);
  int overflow = 0;
  if (value == nullptr || !PyLong_Check(value)) return 0;
  return static_cast<uint64_t>(std::max(PyLong_AsLongAndOverflow(value, &overflow), 0L));
}

// Hugging Face's Trainer and Lightning's both have their methods in a trainer.py.
void ReadTrainer(const Frames& frames, ProgramState& program) {
  for (const RunningFrame& frame : frames) {
    PyObject* trainer = ValueOfLocal(frame, "self");
    if (trainer == nullptr || !frame.file().ends_with("/trainer.py")) continue;
    PyObject* arguments = ItemOf(DictionaryOf(trainer), "args");
    const bool evaluates = frame.function() == "prediction_step";
    const uint64_t batch = evaluates ? NumberIn(arguments, "per_device_eval_batch_size")
                                     : NumberIn(trainer, "_train_batch_size");
    if (batch > 0) program.trainer_batch = batch;
    if (evaluates) return;
    program.next.accumulates = program.next.accumulates ||
                               NumberIn(arguments, "gradient_accumulation_steps") > 1 ||
                               NumberIn(trainer, "accumulate_grad_batches") > 1;
  }
}

// A backward pass has a thread of its own, and the program waits for it in another.
Frames FramesAtWork(const Frames& all, const PyThreadState* asking) {
  const auto waiting = std::ranges::find_if(
      all, [](const RunningFrame& frame) { return frame.function() == kBackwardFunction; });
  const PyThreadState* thread =
      asking == nullptr && waiting != all.end() ? waiting->thread : asking;
  Frames frames = all;
  std::erase_if(frames, [&](const RunningFrame& frame) { return frame.thread != thread; });
  return frames;
}

void ReadFailingCode(const Frames& frames, const NearbyModels& models, ProgramState& program) {
  const auto in_model = std::ranges::find_if(
      frames, [](const RunningFrame& frame) { return frame.function() == "_wrapped_call_impl"; });
  program.next = ReadNextCalls({frames.begin(), in_model});
  ReadTrainer(frames, program);
  const auto method = std::ranges::find_if(frames, ModuleOf);
  if (method != frames.end()) program.running_model = FindModule(models.RootOf(ModuleOf(*method)));
}

class PythonProgram final : public ProgramReader {
 public:
  explicit PythonProgram(PythonRuntime& python) : python_(python) {}

  bool NameModel(void* module) override {
    return Read([&](const Frames& frames, ObjectClassifier& classifier) {
      const NearbyModels models(frames, classifier);
      PyObject* root = models.RootOf(static_cast<PyObject*>(module));
      EnterModel(root, models.VariableOf(root), classifier);
    });
  }

  GeneratedFunction ReadGenerated(std::string_view file) override {
    GeneratedFunction function;
    const PyThreadState* own = PyGILState_GetThisThreadState();
    Read([&](const Frames& frames, ObjectClassifier& classifier) {
      function.lines = LinesOfGraph(file);
      for (const RunningFrame& frame : frames) {
        if (frame.thread != own || frame.file() != file) continue;
        for (int index = 0; index < frame.code->co_nlocalsplus; ++index) {
          int borrowed = 0;
          PyObject* value = glassheap_local(frame.frame, index, &borrowed);
          if (value == nullptr || !IsTensor(classifier.Of(value))) continue;
          function.blocks[std::string(NameOfLocal(frame.code, index))] =
              ReadTensor(*TensorIn(value)).block;
        }
      }
    });
    if (function.lines.empty()) {
      std::ifstream text((std::string(file)));
      for (std::string line; std::getline(text, line);) function.lines.push_back(line);
    }
    return function;
  }

  void Describe(Snapshot& snapshot) override {
    ProgramState& program = snapshot.program;
    const PyThreadState* own =
        program.request.InBackward() ? nullptr : PyGILState_GetThisThreadState();
    Read([&](const Frames& frames, ObjectClassifier& classifier) {
      const NearbyModels models(frames, classifier);
      for (PyObject* root : models.Roots()) EnterModel(root, models.VariableOf(root), classifier);
      for (PyObject* optimizer : models.optimizers()) {
        if (auto record = ReadOptimizer(optimizer, classifier))
          program.optimizers.push_back(*record);
      }
      if (snapshot.failure) ReadFailingCode(FramesAtWork(frames, own), models, program);
      AddCellSources(snapshot.sites);
    });
  }

 private:
  bool Read(absl::FunctionRef<void(const Frames&, ObjectClassifier&)> read) {
    if (python_.UnknownVersion() != nullptr || !python_.IsRunning()) return false;
    const auto job = [&]() -> RetainedReferences {
      const CollectorPause pause;
      ObjectClassifier classifier;
      read(ListRunningFrames(), classifier);
      return nullptr;
    };
    return python_.WithGil(job, Clock::now() + kLongestWait);
  }

  PythonRuntime& python_;
};

}  // namespace

void AttachProgram(PythonRuntime& python) {
  static auto* const program = new PythonProgram(python);
  AttachProgramReader(program);
}

}  // namespace glassheap
