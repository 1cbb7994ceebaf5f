/* The IR as text, which ir_parse() reads back:
 *
 *     parameters 8
 *     stage indirect_calls inlined
 *     symbol @tile shared size 128 align 4
 *
 *     function @kernel() {
 *     entry:
 *         %r1 = special.thread_id i32 #0
 *         %p1 = compare.lt pred %r1, i32 32
 *         branch %p1 -> inside, done
 *     inside:
 *         %1 = add i32 @tile, 4
 *         store.shared %1, %r1
 *         jump -> done
 *     done:
 *         %r2 = phi i32 [entry: 0], [inside: %r1]
 *         exit
 *     }
 *
 * A constant with no type has the result's. #N is the immediate. A name that repeats gets a suffix, .2 and so on. The
 * stage is that of stages.def. A line `layout NAME NUMBER` gives a field of layout.h, or a hidden value's offset. */
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/ir.h"
#include "support/text.h"

void ir_print(const ir_module *module, text *out);

#endif
