# Writes a kernel of `steps` steps, in the style of nvcc. Each gives every optimisation something to do: a guarded load,
# shared and local memory, a short branch, a repeated expression and a loop.
BEGIN {
    print ".version 8.0\n.target sm_89\n.address_size 64\n.visible .entry long(.param .u64 data, .param .u32 count)\n{"
    print "\t.shared .align 4 .b8 tile[4096];\n\t.local .align 4 .b8 frame[32];"
    printf "\t.reg .pred \t%%p<%d>;\n\t.reg .b32 \t%%r<%d>;\n", 10 * steps + 20, 10 * steps + 20
    printf "\t.reg .f32 \t%%f<%d>;\n\t.reg .b64 \t%%rd<%d>;\n", 10 * steps + 20, 10 * steps + 20
    print "\tld.param.u64 \t%rd1, [data];\n\tld.param.u32 \t%r1, [count];\n\tmov.u32 \t%r2, %tid.x;"
    print "\tmov.u32 \t%r3, tile;\n\tmad.lo.s32 \t%r4, %r2, 4, %r3;\n\tmov.f32 \t%f9, 0f00000000;"
    step = "\tmad.lo.s32 \t%r#0, %r1, #, %r2;\n\tsetp.ge.s32 \t%p#0, %r#0, %r1;\n\tmov.f32 \t%f#0, 0f00000000;\n" \
        "\t@%p#0 bra \t$L__BB0_#0;\n\tmul.wide.s32 \t%rd#0, %r#0, 4;\n\tadd.s64 \t%rd#1, %rd1, %rd#0;\n" \
        "\tld.global.f32 \t%f#0, [%rd#1];\n$L__BB0_#0:\n\tst.shared.f32 \t[%r4], %f#0;\n" \
        "\tst.local.f32 \t[frame+4], %f9;\n\tsetp.lt.f32 \t%p#1, %f#0, %f9;\n\t@%p#1 bra \t$L__BB0_#1;\n" \
        "\tadd.f32 \t%f#0, %f#0, 0f3F800000;\n$L__BB0_#1:\n\tbar.sync \t0;\n\tmov.u32 \t%r#1, 0;\n$L__BB0_#2:\n" \
        "\tmad.lo.s32 \t%r#2, %r1, #, %r2;\n\txor.b32 \t%r#3, %r#2, %r#1;\n\tand.b32 \t%r#4, %r#3, 1020;\n" \
        "\tadd.s32 \t%r#5, %r3, %r#4;\n\tld.shared.f32 \t%f#1, [%r#5];\n\tfma.rn.f32 \t%f#0, %f#1, %f#1, %f#0;\n" \
        "\tadd.s32 \t%r#1, %r#1, 4;\n\tsetp.lt.u32 \t%p#2, %r#1, %r1;\n\t@%p#2 bra \t$L__BB0_#2;\n" \
        "\tld.local.f32 \t%f#2, [frame+4];\n\tadd.f32 \t%f9, %f#0, %f#2;\n\tbar.sync \t0;"
    for (i = 1; i <= steps; i++) {
        text = step
        gsub(/#/, i, text)
        print text
    }
    print "\tst.global.f32 \t[%rd1], %f9;\n\tret;\n}"
}
