// Each lane reads its neighbour. The zero that an inactive one gives is followed through arithmetic.
// right: 11 10 13 12
// wrong: lane 0's value comes from a read of an inactive lane
    v_xor_b32 v3, 4, v1
.if WRONG
    s_mov_b32 exec_lo, 0x55555555
.endif
    ds_bpermute_b32 v2, v3, v0
    s_waitcnt lgkmcnt(0)
    v_add_nc_u32 v2, 10, v2
