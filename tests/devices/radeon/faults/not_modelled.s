// right: 0 1 2 3
// wrong: is not modelled: v_cubeid_f32
    v_mov_b32 v2, v0
.if WRONG
    v_cubeid_f32 v3, v0, v0, v0
.endif
