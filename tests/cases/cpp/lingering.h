// Graphs whose backward pass will never run.
#ifndef GLASSHEAP_TESTS_CASES_CPP_LINGERING_H_
#define GLASSHEAP_TESTS_CASES_CPP_LINGERING_H_

#include <exception>
#include <future>
#include <utility>

#include "tests/cases/cpp/support.h"

inline void SkipOneBatch(int bad, bool mended) {
  Net net;
  Tensor output;
  for (int index = 0; index < 6; ++index) {
    try {
      output = net(Batch());
      CheckLabels(index != bad);
    } catch (const std::runtime_error&) {
      if (mended) output.reset();
      continue;
    }
    output.mean().backward();
    net.Update();
  }
}

// expect: oom lingering_graph
// advice: Reset the tensors that outlive the skipped step
CASE(SkippedBatch) { SkipOneBatch(3, mended); }

// expect: oom lingering_graph
CASE(SkippedFirstBatch) { SkipOneBatch(0, mended); }

// expect: oom lingering_graph
// after: pytorch/pytorch/issues/128033
CASE(TargetsCannotBeRead) {
  Trainee trainee;
  Tensor prediction;
  for (int step = 0; step < 8; ++step) {
    prediction = trainee.net.forward(Batch()).mean(1);
    try {
      CheckLabels(step != 4);
      trainee.Learn(torch::mse_loss(prediction, torch::rand({kMostRows}, at::kCUDA)));
    } catch (const std::runtime_error&) {
      if (mended) prediction.reset();
    }
  }
}

// expect: oom lingering_graph
CASE(MemberKeepsTheSkippedOutput) {
  struct Trainer : Trainee {
    void Step(bool labelled) {
      logits = net.forward(Batch());
      CheckLabels(labelled);
      Learn(logits);
    }
    Tensor logits;
  } trainer;
  for (int step = 0; step < 6; ++step) {
    try {
      trainer.Step(step != 2);
    } catch (const std::runtime_error&) {
      if (mended) trainer.logits.reset();
    }
  }
}

// expect: oom lingering_graph
CASE(LossHasTheWrongShape) {
  Trainee trainee;
  Tensor logits;
  for (int step = 0; step < 6; ++step) {
    try {
      logits = trainee.net.forward(Batch());
      const int64_t labels = step == 3 ? kMostRows - 1 : kMostRows;
      trainee.Learn(torch::cross_entropy_loss(logits, torch::zeros({labels}, at::kLong).cuda()));
    } catch (const c10::OutOfMemoryError&) {
      throw;
    } catch (const c10::Error&) {
      if (mended) logits.reset();
    }
  }
}

// expect: oom lingering_graph
CASE(SkippedOnABadLoss) {
  Trainee trainee;
  Tensor loss;
  for (int step = 0; step < 6; ++step) {
    loss = trainee.net.forward(Batch()).square().mean();
    if (step != 2) trainee.Learn(loss);
    if (mended) loss.reset();
  }
}

// expect: oom lingering_graph
CASE(SkippedBatchKeptForDebugging) {
  Trainee trainee;
  std::map<int, Tensor> suspicious;
  for (int step = 0; step < 6; ++step) {
    const Tensor loss = trainee.net.forward(Batch()).sum();
    if (step == 3) {
      suspicious[step] = mended ? loss.detach() : loss;
    } else {
      trainee.Learn(loss);
    }
  }
}

// expect: oom lingering_graph
CASE(SmallSkippedBatchIsKeptForLong) {
  Trainee trainee;
  Tensor odd;
  for (int step = 0; step < 12; ++step) {
    const int64_t rows = step == 11 ? kMostRows : kMostRows * 3 / 4;
    const Tensor loss = trainee.net.forward(Batch(rows)).sum();
    if (step == 2) {
      odd = mended ? loss.detach() : loss;
    } else {
      trainee.Learn(loss);
    }
  }
}

// expect: oom lingering_graph
CASE(KeptGraphIsInTheWayOfALargerBatch) {
  Trainee trainee;
  Tensor odd;
  for (int step = 0; step < 12; ++step) {
    const Tensor loss = trainee.net.forward(Batch(step == 11 ? 20000 : kMostRows / 2)).sum();
    if (step == 2) {
      odd = mended ? loss.detach() : loss;
    } else {
      trainee.Learn(loss);
    }
  }
}

// expect: oom working_set
CASE(PrefixWaitsForItsChunksInEachRound) {
  Trainee trainee;
  for (int round = 0; round < 3; ++round) {
    const Tensor prefix = trainee.net.forward(Batch(kMostRows / 2)).sum();
    for (int chunk = 0; chunk < 8; ++chunk) {
      trainee.net.forward(Batch(round == 2 && chunk == 6 ? 20000 : 4096)).sum().backward();
    }
    trainee.Learn(prefix);
  }
}

// expect: oom working_set
CASE(PrefixWaitsForItsChunksInTheFirstRound) {
  Trainee trainee;
  const Tensor prefix = trainee.net.forward(Batch(kMostRows / 2)).sum();
  for (int chunk = 0; chunk < 8; ++chunk) {
    trainee.net.forward(Batch(chunk == 6 ? 20000 : 4096)).sum().backward();
  }
  trainee.Learn(prefix);
}

// expect: oom lingering_graph
CASE(SkippedWhileAccumulatingGradients) {
  Trainee trainee;
  Tensor output;
  for (int index = 1; index <= 12; ++index) {
    try {
      output = trainee.net.forward(Batch());
      CheckLabels(index != 7);
      (output.mean() / 4).backward();
    } catch (const std::runtime_error&) {
      if (mended) output.reset();
    }
    if (index % 4 == 0) trainee.optimizer.step();
  }
}

// The next batch fails within its first layers, long before its backward pass is due.
// expect: oom lingering_graph
// evidence: An exception was caught
CASE(SkippedBeforeALongerBatch) {
  const Net net;
  const Tensor mixer = Batch(kWidth).set_requires_grad(true);
  Tensor features;
  for (const int64_t rows : {9000, 14000, 11000, 20000, 20500, 12000}) {
    try {
      features = net(Batch(rows));
      CheckLabels(rows != 20000);
    } catch (const std::runtime_error&) {
      if (mended) features.reset();
      continue;
    }
    Tensor state = features.slice(0, 0, kWidth);
    for (int token = 0; token < 40; ++token) state = mixer.mv(state).tanh();
    state.sum().backward();
  }
}

// expect: oom lingering_graph
CASE(SkippedAmongTwoForwards) {
  Trainee trainee;
  Tensor left;
  Tensor right;
  for (int step = 0; step < 6; ++step) {
    try {
      left = trainee.net.forward(Batch(11000)).sum(1);
      right = trainee.net.forward(Batch(11000)).sum(1);
      CheckLabels(step != 3);
      trainee.Learn(left - right);
    } catch (const std::runtime_error&) {
      if (mended) left = right = Tensor();
    }
  }
}

// expect: oom lingering_graph
CASE(FirstStepSkippedAmongTwoModels) {
  Mlp generator(12);
  Mlp critic(10);
  Tensor fake;
  Tensor score;
  for (int step = 0; step < 4; ++step) {
    try {
      fake = generator.forward(Batch());
      score = critic.forward(fake.detach());
      CheckLabels(step != 0);
      score.mean().backward();
      fake.mean().backward();
    } catch (const std::runtime_error&) {
      if (mended) fake = score = Tensor();
    }
  }
}

// expect: oom lingering_graph
CASE(SkippedOnAWorkerThread) {
  Trainee trainee;
  Tensor output;
  for (int step = 0; step < 6; ++step) {
    std::async(std::launch::async, [&] {
      try {
        output = trainee.net.forward(Batch());
        CheckLabels(step != 3);
        trainee.Learn(output);
      } catch (const std::runtime_error&) {
        if (mended) output.reset();
      }
    }).get();
  }
}

struct Exp : torch::autograd::Function<Exp> {
  // NOLINTBEGIN(readability-identifier-naming): LibTorch's names.
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& input) {
    Tensor result = input.exp();
    context->save_for_backward({result});
    return result;
  }
  static torch::autograd::tensor_list backward(torch::autograd::AutogradContext* context,
                                               const torch::autograd::tensor_list& gradients) {
    return {gradients[0] * context->get_saved_variables()[0]};
  }
  // NOLINTEND(readability-identifier-naming)
};

// expect: oom lingering_graph
CASE(SkippedWithACustomFunction) {
  const Tensor weight = Mebibytes(1).set_requires_grad(true);
  Tensor total;
  for (int step = 0; step < 3; ++step) {
    Tensor hidden = weight.expand({40, 512, 512});
    for (int layer = 0; layer < 16; ++layer) hidden = Exp::apply(hidden);
    total = hidden.sum();
    if (step != 1) total.backward();
    if (mended) total.reset();
  }
}

// The nodes that a change to a view makes are no operator's result.
// expect: oom lingering_graph
CASE(SkippedBatchWithViews) {
  const Tensor weight = Batch(kWidth).set_requires_grad(true);
  Tensor output;
  for (int index = 0; index < 6; ++index) {
    Tensor hidden = Batch().mm(weight);
    for (int layer = 0; layer < 18; ++layer) {
      hidden = hidden * 2;  // <- site
      hidden.slice(0, 1).exp_();
    }
    output = hidden.mean();
    if (index != 3) output.backward();
  }
}

// expect: oom lingering_graph
CASE(SkippedWithARecurrentModel) {
  torch::nn::GRUCell cell(kWidth, kWidth);
  cell->to(at::kCUDA);
  Tensor loss;
  for (int step = 0; step < 6; ++step) {
    Tensor state = Batch(2048);
    for (int token = 0; token < 11; ++token) state = cell(Batch(2048), state);
    loss = state.mean();
    try {
      CheckLabels(step != 3);
      loss.backward();
    } catch (const std::runtime_error&) {
      if (mended) loss.reset();
    }
  }
}

// expect: oom lingering_graph
CASE(BackwardBrokeOff) {
  const Net net;
  Tensor loss;
  try {
    const Tensor output = net(Batch());
    output.register_hook([](const Tensor&) { throw std::runtime_error("overflow"); });
    loss = output.square().mean();
    loss.backward();
  } catch (const std::exception&) {
    if (mended) loss.reset();
  }
  net(Batch()).mean().backward();
}

// expect: oom lingering_graph
CASE(RetryInsideTheHandler) {
  const Net net;
  Tensor hidden = Batch(2 * kMostRows);
  try {
    for (const Tensor& weight : net.weights) hidden = hidden.mm(weight).relu();  // <- site
  } catch (const c10::OutOfMemoryError&) {
    if (mended) hidden.reset();
    net(Batch()).mean().backward();
  }
}

// expect: oom lingering_graph
CASE(RetryAfterTheHandler) {
  Mlp net;
  std::vector<Tensor> features;
  for (const int64_t rows : {2 * kMostRows, kMostRows}) {
    try {
      Tensor hidden = Batch(rows);
      for (torch::nn::Linear& layer : net.layers) {
        hidden = layer(hidden).relu();
        features.push_back(hidden.mean(0));
      }
      torch::stack(features).sum().backward();
    } catch (const c10::OutOfMemoryError&) {
      if (rows == kMostRows) throw;
      if (mended) features.clear();
    }
  }
}

// expect: oom lingering_graph
CASE(StoredExceptionCarriesTheLoss) {
  struct BadLoss : std::exception {
    explicit BadLoss(Tensor loss) : loss(std::move(loss)) {}
    Tensor loss;
  };
  Trainee trainee;
  std::exception_ptr last_error;
  for (int step = 0; step < 6; ++step) {
    try {
      const Tensor loss = trainee.net.forward(Batch()).mean();
      if (step == 2) throw BadLoss(mended ? loss.detach() : loss);
      trainee.Learn(loss);
    } catch (const BadLoss&) {
      last_error = std::current_exception();
    }
  }
}

// expect: oom lingering_graph
// advice: NoGradGuard
// after: pytorch/pytorch/issues/13608
CASE(EvaluationWithoutNoGrad) {
  Mlp net;
  const torch::AutoGradMode gradients(!mended);
  Tensor predictions;
  for (int index = 0; index < 3; ++index) predictions = net.forward(Batch());
}

// expect: oom lingering_graph
CASE(ValidationOutputOutlivesItsLoop) {
  Trainee trainee;
  Tensor validated;
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (int step = 0; step < 3; ++step) trainee.Learn(trainee.net.forward(Batch()));
    const torch::AutoGradMode gradients(!mended);
    validated = trainee.net.forward(Batch()).mean();
  }
}

// expect: oom lingering_graph
// advice: retain_graph
CASE(NeedlessRetainGraph) {
  Net net;
  Tensor loss;
  for (int step = 0; step < 3; ++step) {
    loss = net(Batch()).sum();
    loss.backward({}, /*retain_graph=*/!mended);
    net.Update();
  }
}

// expect: oom lingering_graph
// advice: retain_graph
CASE(NeedlessRetainGraphWithoutAnUpdate) {
  const Net net;
  Tensor loss;
  for (int step = 0; step < 3; ++step) {
    loss = net(Batch()).sum();
    loss.backward({}, /*retain_graph=*/!mended);
  }
}

// expect: oom lingering_graph
// evidence: their model is gone
// after: pytorch/pytorch/issues/70431
CASE(DeletedModelKeptByItsOutput) {
  const Tensor board = torch::randn({8, 4096}, at::kCUDA);
  Tensor policy;
  for (int round = 0; round < 2; ++round) {
    policy = Net(9, 4096)(board);
    if (mended) policy = policy.detach();
  }
}

// expect: oom lingering_graph
// evidence: their model is gone
CASE(TrainedModelKeptByItsLoss) {
  const auto fit = [&] {
    const Net net(5, 4096);
    const Tensor loss = net(torch::randn({8, 4096}, at::kCUDA)).mean();
    loss.backward();
    return mended ? loss.detach() : loss;
  };
  const Tensor best = fit();
  fit();
}

#endif  // GLASSHEAP_TESTS_CASES_CPP_LINGERING_H_
