#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

// typeKey is 0 for half and 2 for bfloat16_t.
ASCENDC_TPL_ARGS_DECL(MatmulBias,
                      ASCENDC_TPL_UINT_DECL(typeKey, ASCENDC_TPL_2_BW, ASCENDC_TPL_UI_LIST, 0, 2),
                      ASCENDC_TPL_BOOL_DECL(transposeA, 0, 1),
                      ASCENDC_TPL_BOOL_DECL(transposeB, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(typeKey, ASCENDC_TPL_UI_LIST, 0, 2),
                                     ASCENDC_TPL_BOOL_SEL(transposeA, 0, 1),
                                     ASCENDC_TPL_BOOL_SEL(transposeB, 0, 1)));
