// The same with DPP, where a lane may ask to read inactive ones.
// right: 1 0 3 0
// wrong: lane 0's value comes from a read of an inactive lane
    s_mov_b32 exec_lo, 0x55555555
    v_mov_b32 v2, v0 quad_perm:[1,0,3,2] bound_ctrl:1 fi:1-WRONG
