add_unit_test(interp interp.c)
