// The buffer has 256 bytes.
// right: 0 0 0 0
// wrong: lie in no allocation
    global_load_b32 v2, v1, s[4:5] offset:WRONG
    s_waitcnt vmcnt(0)
