#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

// With T tied to an input, and a selection for each type, the vendor's build compiles a kernel only
// into the binary for its own type.
ASCENDC_TPL_ARGS_DECL(ScaledSum,
                      ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)),
                      ASCENDC_TPL_BOOL_DECL(SCALES, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
                                     ASCENDC_TPL_BOOL_SEL(SCALES, 0, 1)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16),
                                     ASCENDC_TPL_BOOL_SEL(SCALES, 0, 1)));
