#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

// The vendor's build makes a binary for each of an OpDef's combinations of types. T is tied to the
// first input, so that a binary gets only the kernels of its own type. Each type has a selection to
// itself, since the build takes all the keys of a selection to have its first type.
ASCENDC_TPL_ARGS_DECL(AsinGrad, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT16, C_DT_FLOAT, C_DT_BF16,
                                                          ASCENDC_TPL_INPUT(0)));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_BF16)));
