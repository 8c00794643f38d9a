// The whole public API.
#pragma once

#include "wavetile/activation.h"
#include "wavetile/asin_grad.h"
#include "wavetile/context.h"
#include "wavetile/device.h"
#include "wavetile/dtype.h"
#include "wavetile/error.h"
#include "wavetile/joint_rnnt_align.h"
#include "wavetile/joint_rnnt_loss.h"
#include "wavetile/lattice_loss.h"
#include "wavetile/matmul.h"
#include "wavetile/rnnt_align.h"
#include "wavetile/rnnt_loss.h"
#include "wavetile/runtime.h"
#include "wavetile/sigmoid.h"
#include "wavetile/tensor_view.h"
