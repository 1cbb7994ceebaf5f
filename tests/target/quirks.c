/* Which targets get which quirks. */
#include "target/target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static bool has(unsigned drivers, uint32_t version, quirk which)
{
    return quirks_of(drivers, version) & QUIRK_BIT(which);
}

static void a_driver_gets_only_its_own(void **state)
{
    (void)state;
    assert_int_equal(quirks_of(0, ANY_VERSION), 0);
    assert_int_equal(quirks_of(DRIVER_MESA, ANY_VERSION) & quirks_of(DRIVER_LLVM, ANY_VERSION), 0);
    assert_true(has(DRIVER_RADV, VERSION(25, 0), QUIRK_NARROW_PHIS));
    assert_false(has(DRIVER_LAVAPIPE, VERSION(25, 0), QUIRK_NARROW_PHIS));
    assert_true(has(DRIVER_OTHER_MESA, VERSION(25, 0), QUIRK_VOLATILE_READS));
    assert_true(has(DRIVER_UNKNOWN, ANY_VERSION, QUIRK_TORN_GLOBAL_VECTORS));
    assert_false(has(DRIVER_RADV, ANY_VERSION, QUIRK_TORN_GLOBAL_VECTORS));
}

static void versions_bound_them(void **state)
{
    (void)state;
    assert_false(has(DRIVER_RADV, VERSION(25, 0), QUIRK_SPILLS_TO_SHARED));
    assert_true(has(DRIVER_RADV, VERSION(25, 1), QUIRK_SPILLS_TO_SHARED));
    assert_true(has(DRIVER_RADV, ANY_VERSION, QUIRK_SPILLS_TO_SHARED));
    assert_true(has(DRIVER_LLVM, VERSION(21, 0), QUIRK_SUNK_EXIT_MASKS));
    assert_false(has(DRIVER_LLVM, VERSION(22, 0), QUIRK_SUNK_EXIT_MASKS));
}

static void names_get_those_of_the_drivers_that_they_may_meet(void **state)
{
    (void)state;
    target portable = {0};
    target radeon = {0};
    assert_true(target_find("vulkan1.2", &portable) && target_find("gfx1100", &radeon));
    assert_true(target_has_quirk(&portable, QUIRK_NARROW_PHIS) && target_has_quirk(&portable, QUIRK_DEEP_NESTING));
    assert_true(target_has_quirk(&radeon, QUIRK_NARROW_PHIS) && !target_has_quirk(&radeon, QUIRK_DEEP_NESTING));
    target_use_hip(&radeon);
    assert_true(target_has_quirk(&radeon, QUIRK_HOISTED_VALUES) && !target_has_quirk(&radeon, QUIRK_NARROW_PHIS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_gets_only_its_own),
        cmocka_unit_test(versions_bound_them),
        cmocka_unit_test(names_get_those_of_the_drivers_that_they_may_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
