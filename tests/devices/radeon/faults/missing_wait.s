// Two loads are served in order, so a count of one covers only the first.
// right: 7 7 7 7
// wrong: a wait is missing: `global_load_b32 v3
    v_mov_b32 v2, 7
    global_store_b32 v1, v2, s[4:5]
    global_load_b32 v2, v1, s[4:5]
    global_load_b32 v3, v1, s[4:5]
    s_waitcnt vmcnt(WRONG)
    v_max_u32 v2, v2, v3
