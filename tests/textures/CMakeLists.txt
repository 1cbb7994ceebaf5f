add_unit_test(textures-images images.c ../runtime/fixture.c)
add_unit_test(textures-sampling sampling.c host_sampler.c ../runtime/fixture.c)
validate_on_device(textures-images textures-sampling)
