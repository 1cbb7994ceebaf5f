add_unit_test(cfg analyses.c)
