#include "allocator/steps/step_detector.h"

#include <array>
#include <cctype>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace glassheap {
namespace {

// A program is a string with one letter for each allocation. Small letters are plain sites. With
// names, capitals are inside a model (up to M one call of it, from N on another), and + is inside
// an optimizer. Digits are in a backward pass, which is known without names too. A > enters the
// next module of a model, and a < its first.
class Program {
 public:
  explicit Program(bool names)
      : detector_([this, names](SiteId id) { return Traits(id, names); },
                  [this] { return module_; }) {}

  Program& Run(std::string_view letters, size_t thread = 0) {
    for (const char letter : letters) {
      if (letter == '<' || letter == '>') {
        module_ = letter == '<' ? 1 : module_ + 1;
        continue;
      }
      const auto [entry, added] = ids_.try_emplace(letter, kFirstSite + ids_.size());
      if (added) letters_ += letter;
      stamps_.push_back(detector_.Note(entry->second, threads_.at(thread)).stamp);
    }
    return *this;
  }

  uint32_t Steps() const {
    const uint32_t completed = detector_.Look().completed;
    return completed == 0 ? 0 : completed + 1;
  }
  uint32_t StepOfAllocation(size_t i) const { return detector_.Look().map.StepOf(stamps_.at(i)); }
  StepDetector& detector() { return detector_; }

 private:
  SiteTraits Traits(SiteId id, bool names) const {
    const char letter = letters_.at(id - kFirstSite);
    if (std::isdigit(letter) != 0) return {SiteKind::kBackward};
    if (names && std::isupper(letter) != 0) return {SiteKind::kModel, letter <= 'M' ? 1U : 2U};
    return {names && letter == '+' ? SiteKind::kHelper : SiteKind::kPlain};
  }

  std::map<char, SiteId> ids_;
  std::string letters_;
  ModuleId module_ = 0;
  std::array<StepDetector::Thread, 4> threads_;
  std::vector<Stamp> stamps_;
  StepDetector detector_;
};

std::string Times(int count, std::string_view letters) {
  std::string all;
  for (int i = 0; i < count; ++i) all += letters;
  return all;
}

const std::string& TrainingStep() {
  static const auto* step =
      new std::string("x" + Times(12, "AB") + "llly" + Times(12, "12") + Times(24, "+"));
  return *step;
}

class WithAndWithoutNames : public testing::TestWithParam<bool> {
 protected:
  static uint32_t Steps(std::string_view letters) {
    return Program(GetParam()).Run(letters).Steps();
  }
};
INSTANTIATE_TEST_SUITE_P(Steps, WithAndWithoutNames, testing::Bool());

TEST_P(WithAndWithoutNames, FlatLoop) {
  EXPECT_EQ(Steps("abc"), 0);
  EXPECT_EQ(Steps(Times(20, "abc")), 20);
  EXPECT_EQ(Steps(Times(20, "a")), 20);
}

TEST_P(WithAndWithoutNames, OperatorsThatAllocateSeveralBlocks) {
  EXPECT_EQ(Steps(Times(20, "abbbc")), 20);
  EXPECT_EQ(Steps(Times(20, "aaabc")), 20);
  EXPECT_EQ(Steps(Times(20, "abcccc")), 20);
}

TEST_P(WithAndWithoutNames, TrainingAfterSetUpLoops) {
  EXPECT_EQ(Steps(Times(40, "p") + Times(30, "qr") + Times(20, TrainingStep())), 20);
}

TEST_P(WithAndWithoutNames, TrainingOnOneFixedBatch) {
  EXPECT_EQ(Steps(Times(20, TrainingStep().substr(1))), 20);
}

TEST_P(WithAndWithoutNames, EpochsAreNotSteps) {
  EXPECT_EQ(Steps(Times(6, "e" + Times(10, TrainingStep()) + "f")), 60);
}

TEST_P(WithAndWithoutNames, EvaluationBetweenEpochsCounts) {
  const std::string evaluation = Times(5, "v" + Times(12, "NO") + "m");
  EXPECT_NEAR(Steps(Times(4, Times(10, TrainingStep()) + evaluation)), 60, 1);
}

TEST_P(WithAndWithoutNames, AccumulationCountsEachBatch) {
  const std::string batch = "x" + Times(12, "AB") + "l" + Times(12, "12");
  EXPECT_EQ(Steps(Times(6, Times(8, batch) + Times(24, "+") + "z")), 48);
}

TEST_P(WithAndWithoutNames, TwoBackwardPassesInOneTurn) {
  EXPECT_EQ(Steps(Times(20, "x" + Times(4, "AB") + "l1212++++" + Times(4, "NO") + "m3434")), 20);
}

TEST_P(WithAndWithoutNames, PipelinedMicroBatchesAreOneStep) {
  EXPECT_EQ(Steps(Times(20, "x" + Times(4, "s" + Times(3, "AB") + "l") + Times(12, "12"))), 20);
}

TEST_P(WithAndWithoutNames, InferenceWithLayers) {
  EXPECT_EQ(Steps(Times(20, "x" + Times(12, "AB") + "y")), 20);
}

TEST_P(WithAndWithoutNames, RareBranchesChangeNothing) {
  EXPECT_EQ(Steps(Times(10, Times(9, "ab") + "abg")), 100);
  EXPECT_EQ(Steps(Times(10, Times(9, TrainingStep()) + TrainingStep() + Times(30, "uw"))), 100);
}

TEST_P(WithAndWithoutNames, FollowsTheProgramIntoAnotherLoop) {
  EXPECT_EQ(Steps(Times(30, "ab") + Times(50, "cd")), 80);
}

TEST_P(WithAndWithoutNames, AListBuiltOnceIsNoLoop) { EXPECT_EQ(Steps(Times(40, "p") + "ab"), 0); }

TEST_P(WithAndWithoutNames, BlocksOfRetractedTurnsBelongToTheFirstStep) {
  Program program(GetParam());
  program.Run(Times(30, "qr") + Times(3, TrainingStep()));
  EXPECT_EQ(program.StepOfAllocation(59), 0);
  EXPECT_EQ(program.StepOfAllocation(60 + TrainingStep().size() - 1), 0);
  EXPECT_EQ(program.StepOfAllocation(60 + TrainingStep().size()), 1);
  EXPECT_EQ(program.StepOfAllocation(60 + 3 * TrainingStep().size() - 1), 2);
}

TEST(Steps, AModelCalledWithNothingAroundIt) {
  EXPECT_EQ(Program(true).Run(Times(20, "E" + Times(12, "AB"))).Steps(), 20);
  EXPECT_EQ(Program(true).Run(Times(20, "ABABA")).Steps(), 20);
  EXPECT_EQ(Program(true).Run(Times(20, "ABABAs")).Steps(), 20);
  EXPECT_EQ(Program(true).Run(Times(20, "AAABC")).Steps(), 20);
}

TEST(Steps, LayersThatShareTheFirstOnesStackAreNoSteps) {
  // With and without a workspace, whichever layer comes last.
  for (const char* layer : {"A>B>", "AA>B>", "AAA>", "A>", "AA>B>A>B>"}) {
    for (const char* last : {"", "A", "AA"}) {
      const std::string call = "<" + Times(12, layer) + last;
      EXPECT_EQ(Program(true).Run(call).Steps(), 0) << call;
      EXPECT_EQ(Program(true).Run(Times(20, call)).Steps(), 20) << call;
      EXPECT_EQ(Program(true).Run(Times(20, "x" + call + "l12")).Steps(), 20) << call;
    }
  }
}

TEST(Steps, ALoopOverALaterLayerIsStillALoop) {
  EXPECT_NEAR(Program(true).Run("<AB>" + Times(100, "AB")).Steps(), 100, 1);
  EXPECT_GT(Program(true).Run("<A>" + Times(100, "A")).Steps(), 80);
}

TEST(Steps, EvaluationOverManyEpochsCountsBatches) {
  EXPECT_EQ(Program(true).Run(Times(8, "e" + Times(10, "xEABABy"))).Steps(), 80);
}

TEST(Steps, ShortTurnsAreAllCountedUntilTheProgramMarksItsOwn) {
  for (const char* turn : {"a", "ab"}) {
    Program program(true);
    EXPECT_EQ(program.Run(Times(1000, turn)).Steps(), 1000) << turn;
    const Stamp marked = program.detector().Mark();
    EXPECT_EQ(program.Run(Times(10, turn)).detector().Mark(), marked + 1) << turn;
  }
}

TEST(Steps, WorkersThatShareTheirCode) {
  Program program(true);
  program.Run("abc", 0);
  for (int turn = 0; turn < 30; ++turn) {
    for (const char* letter : {"a", "b", "c"}) {
      for (size_t thread = 0; thread < 3; ++thread) program.Run(letter, thread);
    }
  }
  EXPECT_EQ(program.Steps(), 91);
}

TEST(Steps, APrefetchingThreadIsNotCountedAsWell) {
  Program program(true);
  for (int turn = 0; turn < 10; ++turn) program.Run("pppp", 1).Run(Times(4, TrainingStep()), 0);
  EXPECT_NEAR(program.Steps(), 40, 4);
}

TEST(Steps, AreCountedAsTheHeadersPictureShows) {
  Program program(/*names=*/false);
  program.Run("xababab1xababab1x");
  std::string steps;
  for (size_t i = 0; i < 17; ++i) steps += std::to_string(program.StepOfAllocation(i));
  EXPECT_EQ(steps, "00000000111111112");
}

TEST(Steps, LayersOfAPassThatBrokeOffAreWithdrawn) {
  Program program(false);
  program.Run(Times(5, TrainingStep()) + "z" + Times(12, "NO"));
  program.detector().RetractLayers(2);
  ASSERT_GT(program.Steps(), 12);
  program.detector().RetractLayers(10);
  EXPECT_NEAR(program.Run(Times(5, TrainingStep())).Steps(), 11, 1);
}

TEST(Steps, MarksOverrideDetection) {
  Program program(true);
  for (int turn = 0; turn < 5; ++turn) program.Run(Times(10, "ab")).detector().Mark();
  EXPECT_EQ(program.detector().Look().completed, 5);
  EXPECT_EQ(program.StepOfAllocation(19), 0);
  EXPECT_EQ(program.StepOfAllocation(20), 1);
}

TEST(Steps, RealThreads) {
  StepDetector detector([](SiteId) { return SiteTraits(); });
  std::array<StepDetector::Thread, 5> states;
  const auto serve = [&](StepDetector::Thread* state, int requests) {
    for (int i = 0; i < requests * 3; ++i) detector.Note(kFirstSite + i % 3, *state);
  };
  serve(states.data(), 10);
  std::vector<std::thread> threads;
  for (size_t i = 1; i < states.size(); ++i) threads.emplace_back(serve, &states.at(i), 2000);
  for (std::thread& thread : threads) thread.join();
  EXPECT_NEAR(detector.Look().completed, 8010, 400);
}

}  // namespace
}  // namespace glassheap
