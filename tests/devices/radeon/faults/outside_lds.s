// The workgroup has 512 bytes.
// right: 0 1 2 3
// wrong: outside its LDS
    ds_store_b32 v1, v0 offset:256+4*WRONG
    ds_load_b32 v2, v1 offset:256
    s_waitcnt lgkmcnt(0)
