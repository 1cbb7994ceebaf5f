/* The IR as text, which ir_parse() reads back:
 *
 *     parameters 8
 *     stage indirect_calls inlined
 *     symbol @buffer shared size 128 align 4
 *
 *     function @kernel() {
 *     entry:
 *         %r1 = special.thread_id i32 #0
 *         %p1 = compare.lt pred %r1, i32 32
 *         branch %p1 -> inside, done
 *     inside:
 *         %1 = add i32 @buffer, 4
 *         store.shared %1, %r1
 *         jump -> done
 *     done:
 *         %r2 = phi i32 [entry: 0], [inside: %r1]
 *         exit
 *     }
 *
 * A constant that is written without a type has the type of the instruction's result. #N is the instruction's
 * immediate. A repeated name gets a suffix: .2, .3 and so on. The `stage` line has names from stages.def. A line
 * `layout NAME NUMBER` gives a field of layout.h, or the offset of a hidden value. */
#ifndef IR_PRINT_H
#define IR_PRINT_H

#include "ir/ir.h"
#include "support/text.h"

void ir_print(const ir_module *module, text *out);

#endif
