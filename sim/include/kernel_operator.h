// The part of the Ascend C kernel API that the simulator runs. Whatever is missing from these
// headers fails to compile. Each call takes one more argument than the vendor's, which defaults to
// the caller's source line.
#pragma once

#include "ascendc/kernel/copy.h"
#include "ascendc/kernel/filter.h"
#include "ascendc/kernel/fixpipe.h"
#include "ascendc/kernel/internals.h"
#include "ascendc/kernel/language.h"
#include "ascendc/kernel/layout.h"
#include "ascendc/kernel/load_data.h"
#include "ascendc/kernel/maths.h"
#include "ascendc/kernel/mmad.h"
#include "ascendc/kernel/move.h"
#include "ascendc/kernel/normalise.h"
#include "ascendc/kernel/print.h"
#include "ascendc/kernel/quantise.h"
#include "ascendc/kernel/queue.h"
#include "ascendc/kernel/reduce.h"
#include "ascendc/kernel/reshape.h"
#include "ascendc/kernel/select.h"
#include "ascendc/kernel/softmax.h"
#include "ascendc/kernel/sort.h"
#include "ascendc/kernel/sync.h"
#include "ascendc/kernel/tensor.h"
#include "ascendc/kernel/tensor_list.h"
#include "ascendc/kernel/transpose.h"
#include "ascendc/kernel/vector.h"
