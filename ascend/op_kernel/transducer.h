// The loss's stages, in their order.
#pragma once

#include "transducer_alpha.h"
#include "transducer_beta.h"
#include "transducer_grad.h"
#include "transducer_log_probs.h"
#include "transducer_padding.h"
#include "transducer_save.h"

namespace wavetile_ops {

/// Each stage has all of UB, and reads from GM what the last one wrote.
__aicore__ inline void EndStage(AscendC::TPipe& pipe) {
  AscendC::PipeBarrier<PIPE_ALL>();
  pipe.Reset();
}

/// Stores by a copy, since SetValue would write back a whole cache line, with other cores' losses
/// in it.
__aicore__ inline void StoreLoss(AscendC::TPipe& pipe,
                                 const AscendC::GlobalTensor<float>& destination, float cost) {
  const FloatTile value = Reserve<float>(pipe, 1);
  value.SetValue(0, cost);
  Synchronise<AscendC::HardEvent::S_MTE3>();
  Store(destination, value, OneRow(1));
}

__aicore__ inline AscendC::GlobalTensor<float> CostOf(const Transducer& problem, int64_t index) {
  return problem.tiling.isReduced != 0
             ? GlobalAt<float>(problem.workspace, problem.tiling.costsOffset + index)
             : GlobalAt<float>(problem.loss, index);
}

/// Uses Kahan summation, so that the error does not grow with the batch.
__aicore__ inline void ReduceCosts(AscendC::TPipe& pipe, const Transducer& problem) {
  constexpr uint32_t AT_ONCE = 1024;  // More than most batches have.
  const OptimizedTransducerTilingData& tiling = problem.tiling;
  const FloatTile costs = Reserve<float>(pipe, AT_ONCE);
  float sum = tiling.divisor == 0 ? NOT_A_NUMBER : 0.0F;
  float excess = 0;
  for (int64_t first = 0; first < tiling.batch; first += AT_ONCE) {
    const auto count = static_cast<uint32_t>(Smaller<int64_t>(AT_ONCE, tiling.batch - first));
    Load(costs, CostOf(problem, first), OneRow(count));
    Synchronise<AscendC::HardEvent::MTE2_S>();
    for (uint32_t i = 0; i < count; ++i) {
      const float term = costs.GetValue(i) / tiling.divisor - excess;
      const float next = sum + term;
      excess = next < INFINITE && next > -INFINITE ? (next - sum) - term : 0.0F;
      sum = next;
    }
    Synchronise<AscendC::HardEvent::S_MTE2>();
  }
  StoreLoss(pipe, GlobalAt<float>(problem.loss), sum);
  EndStage(pipe);
}

__aicore__ inline void RunForwardBackward(AscendC::TPipe& pipe, const Transducer& problem) {
  const bool findsPosteriors = FindsPosteriors(problem.tiling);
  LoadBalancer balancer;
  for (Utterance utterance(problem); utterance.Next();) {
    // Without the row split, each utterance must go to the core that had it in the row stages.
    const int64_t work = problem.tiling.splitsRows != 0 ? utterance.Strips() * utterance.linePitch
                                                        : utterance.RealCells();
    if (!balancer.IsMine(work)) continue;
    const float cost =
        utterance.isValid ? AlphaStage(pipe, findsPosteriors).Process(utterance) : NOT_A_NUMBER;
    StoreLoss(pipe, CostOf(problem, utterance.index), cost);
    EndStage(pipe);
    if (!findsPosteriors || !utterance.isValid) continue;
    BetaStage(pipe).Process(utterance, cost);
    EndStage(pipe);
  }
}

template <typename T>
__aicore__ inline void RunTransducer(const Transducer& problem) {
  const OptimizedTransducerTilingData& tiling = problem.tiling;
  const bool splitsRows = tiling.splitsRows != 0;
  const bool runsForward = tiling.hasLattice == 0;
  const bool reduces = runsForward && tiling.isReduced != 0;
  AscendC::TPipe pipe;
  if (runsForward) {
    LogProbsStage<T> logProbs(pipe, problem);
    ProcessRows(problem, logProbs);
    EndStage(pipe);
    if (splitsRows) AscendC::SyncAll();
    RunForwardBackward(pipe, problem);
  }
  if (tiling.hasGrad != 0) {
    // This comes before the barrier, where the cores that have no lattice would only be waiting.
    PaddingStage<T>(pipe, problem).Process();
    EndStage(pipe);
  }
  if (reduces || (runsForward && splitsRows && FindsPosteriors(tiling))) AscendC::SyncAll();
  // The last core is the likeliest to have no other work.
  if (reduces && AscendC::GetBlockIdx() + 1 == AscendC::GetBlockNum()) ReduceCosts(pipe, problem);

  if (tiling.hasGrad != 0) {
    GradStage<T> grad(pipe, problem);
    ProcessRows(problem, grad);
  } else if (tiling.keepsLattice != 0) {
    SaveStage save(pipe, problem);
    ProcessRows(problem, save);
    save.ZeroTheRest();
  }
}

}  // namespace wavetile_ops
