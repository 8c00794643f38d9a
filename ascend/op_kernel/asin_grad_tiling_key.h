#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

// schMode is 0 for half, 1 for float and 2 for bfloat16_t.
ASCENDC_TPL_ARGS_DECL(AsinGrad, ASCENDC_TPL_UINT_DECL(schMode, ASCENDC_TPL_2_BW,
                                                      ASCENDC_TPL_UI_LIST, 0, 1, 2));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(schMode, ASCENDC_TPL_UI_LIST, 0, 1, 2)));
