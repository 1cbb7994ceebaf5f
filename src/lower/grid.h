/* What a lowering can know of the dispatch, where that may be only a part of the grid. */
#ifndef LOWER_GRID_H
#define LOWER_GRID_H

#include "ir/builder.h"

/* The block's index in its dispatch, in linear order. The caller must set the layout's `splits_grid`. */
ir_value build_index_in_dispatch(ir_builder *builder);

#endif
