// Scalar loads are served in any order, so a count of one covers neither.
// right: 0 0 0 0
// wrong: a wait is missing: `s_load_b32 s8
    s_load_b32 s8, s[4:5], 0
    s_load_b32 s9, s[4:5], 4
    s_waitcnt lgkmcnt(WRONG)
    v_mov_b32 v2, s8
