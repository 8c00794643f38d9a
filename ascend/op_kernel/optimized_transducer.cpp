#include "optimized_transducer_tiling_key.h"
#include "transducer_alpha.h"
#include "transducer_beta.h"
#include "transducer_grad.h"
#include "transducer_log_probs.h"
#include "transducer_padding.h"

namespace wavetile_ops {

/// Each stage has all of UB, and reads from GM what the last one wrote.
__aicore__ inline void EndStage(AscendC::TPipe& pipe) {
  AscendC::PipeBarrier<PIPE_ALL>();
  pipe.Reset();
}

/// By a copy, since SetValue would write back the neighbours' losses too.
__aicore__ inline void StoreLoss(AscendC::TPipe& pipe, const Transducer& problem, int64_t index,
                                 float cost) {
  const FloatTile value = Reserve<float>(pipe, 1);
  value.SetValue(0, cost);
  Store(GlobalAt<float>(problem.loss, index), value, OneRow(1));
}

__aicore__ inline void SweepLattices(AscendC::TPipe& pipe, const Transducer& problem) {
  const bool hasGrad = problem.tiling.hasGrad != 0;
  LoadBalancer balancer;
  for (Utterance utterance(problem); utterance.Next();) {
    // Without the row split, this must deal as the row stages do.
    const int64_t work = problem.tiling.splitsRows != 0 ? utterance.Strips() * utterance.linePitch
                                                        : utterance.Nodes();
    if (!balancer.IsMine(work)) continue;
    const float cost =
        utterance.isValid ? AlphaStage(pipe, hasGrad).Process(utterance) : NOT_A_NUMBER;
    StoreLoss(pipe, problem, utterance.index, cost);
    EndStage(pipe);
    if (!hasGrad || !utterance.isValid) continue;
    BetaStage(pipe).Process(utterance, cost);
    EndStage(pipe);
  }
}

template <typename T>
__aicore__ inline void RunTransducer(const Transducer& problem) {
  const bool splitsRows = problem.tiling.splitsRows != 0;
  AscendC::TPipe pipe;
  LogProbsStage<T> logProbs(pipe, problem);
  ProcessRows(problem, logProbs);
  EndStage(pipe);
  if (splitsRows) AscendC::SyncAll();

  SweepLattices(pipe, problem);
  if (problem.tiling.hasGrad == 0) return;
  // Before the barrier, where the cores without a lattice would only wait.
  PaddingStage<T>(pipe, problem).Process();
  EndStage(pipe);
  if (splitsRows) AscendC::SyncAll();

  GradStage<T> grad(pipe, problem);
  ProcessRows(problem, grad);
}

}  // namespace wavetile_ops

template <uint32_t typeKey>
__global__ __aicore__ void optimized_transducer(GM_ADDR logits, GM_ADDR targets,
                                                GM_ADDR logitLengths, GM_ADDR targetLengths,
                                                GM_ADDR gradScale, GM_ADDR loss, GM_ADDR grad,
                                                GM_ADDR workspace, GM_ADDR tiling) {
  // Only vector cores run, but SyncAll needs the kernel to count as mixed.
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
  REGISTER_TILING_DEFAULT(OptimizedTransducerTilingData);
  GET_TILING_DATA_WITH_STRUCT(OptimizedTransducerTilingData, tilingData, tiling);
  wavetile_ops::RunTransducer<typename wavetile_ops::FloatType<typeKey>::Type>(
      {tilingData, logits, targets, logitLengths, targetLengths, gradScale, loss, grad,
       AscendC::GetUserWorkspace(workspace)});
}
