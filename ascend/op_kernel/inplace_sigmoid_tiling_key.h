#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

// typeKey counts through float, half, bfloat16_t, int16_t, int8_t and uint8_t.
ASCENDC_TPL_ARGS_DECL(InplaceSigmoid, ASCENDC_TPL_UINT_DECL(typeKey, ASCENDC_TPL_4_BW,
                                                            ASCENDC_TPL_UI_LIST, 0, 1, 2, 3, 4, 5));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(typeKey, ASCENDC_TPL_UI_LIST, 0, 1, 2, 3,
                                                          4, 5)));
