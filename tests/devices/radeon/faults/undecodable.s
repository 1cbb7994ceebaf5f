// v_swap_b32 with a scalar operand, as RADV 25 can emit it, on a path that is never taken.
// right: 0 1 2 3
// wrong: does not decode for gfx1100
    v_mov_b32 v2, v0
    s_branch .Lafter
    .long 0x7e04cb03 - 0x100 * WRONG
.Lafter:
