add_executable(test-random arithmetic.c control.c emit.c generator.c memory.c random.c warps.c)
target_link_libraries(test-random PRIVATE harness)

add_test(NAME random-host COMMAND test-random --count 400 interp lockstep32 lockstep64-O0)
add_test(NAME random-warps COMMAND test-random --first 3000 --count 150 --without floats --without memory --without calls
                                   lockstep8 lockstep32-O0 lockstep64)
add_test(NAME random-rendezvous COMMAND test-random --first 4000 --count 30 --without floats --independent lockstep8)
add_test(NAME random-vulkan COMMAND test-random --first 1000 --count 16 vulkan)
add_test(NAME random-vulkan-O0 COMMAND test-random --first 2000 --count 4 vulkan-O0 portable)
set_tests_properties(random-vulkan random-vulkan-O0 PROPERTIES LABELS device)
