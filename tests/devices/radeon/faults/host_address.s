// right: 0 0 0 0
// wrong: lie in no allocation
.if WRONG
    global_load_b32 v2, v1, s[6:7]
.else
    global_load_b32 v2, v1, s[4:5]
.endif
    s_waitcnt vmcnt(0)
