#!/usr/bin/env bash
# Textures and surfaces as arguments, from and to PNG and NumPy files.

# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

# Each thread samples at its own x and y, moved by `shift`, and stores that texel.
write_ptx copy.ptx '.entry copy(.param .texref from, .param .f32 shift, .param .surfref to) {
    .reg .b32 x, y, u, v, r, g, b, a;
    mov.b32 x, %tid.x; mov.b32 y, %tid.y; cvt.rn.f32.u32 u, x; cvt.rn.f32.u32 v, y;
    ld.param.f32 r, [shift]; add.f32 u, u, r; add.f32 v, v, 0.5;
    tex.2d.v4.f32.f32 {r, g, b, a}, [from, {u, v}];
    sust.p.2d.v4.b32.trap [to, {x, y}], {r, g, b, a};
}'
write_npy grey.npy "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2), }" '\x10\x30'
write_npy floats.npy "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" "$one_and_two"
write_npy blended.npy "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }" '\x00\x00\xc0\x3f\x00\x00\x80\x3f'
write_npy rgba.npy "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2, 4), }" '\x10\x10\x10\xff\x30\x30\x30\xff'

for backend in vulkan interp; do
    run=(run copy.ptx --backend "$backend" --grid 1 --block 2)
    succeeds "${run[@]}" tex:floats.npy:linear,border f32:1 'surf:out.npy:f32[1,2]'
    holds cmp out.npy blended.npy
    succeeds "${run[@]}" tex:grey.npy:fractions f32:0.5 'surf:a:b.png:u8[1,2]'
    succeeds "${run[@]}" tex:a:b.png f32:0.5 'surf:out.npy:u8[1,2,4]:fractions'
    holds cmp out.npy rgba.npy
done

run=(run copy.ptx --backend interp --grid 1 --block 1)
succeeds "${run[@]}" tex:a:b.png f32:0.5 surf:a:b.png:out.npy
holds cmp out.npy rgba.npy
exits 3 "copy.ptx:9:5: error: kernel 'copy' reached outside a surface" \
    run copy.ptx --backend interp --grid 1 --block 3 tex:a:b.png f32:0 surf:a:b.png:out.npy

# The same two greys in 16 bits, interlaced, and with a gamma of 1.
base64 -d >gamma.png <<<iVBORw0KGgoAAAANSUhEUgAAAAIAAAABEAAAAAH23syDAAAABGdBTUEAAYagMeiWXwAAAA5JREFUeJxjEBBgMDAAAAEmAIFhU/ZVAAAAAElFTkSuQmCC
succeeds "${run[@]}" tex:gamma.png f32:0.5 surf:gamma.png:out.npy
holds cmp out.npy rgba.npy
succeeds "${run[@]}" tex:grey.npy:srgb f32:1.5 'surf:srgb.npy:u8[1,1]:fractions'
holds test "$(tail -c 1 srgb.npy)" = $'\x08'

head -c 50 a:b.png >cut.png
write_npy rgb.npy "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 1, 3), }" '\x01\x02\x03'
write_npy doubles.npy "{'descr': '<f8', 'fortran_order': False, 'shape': (1, 1), }" "$one_and_two"
exits 1 "cannot use the image 'cut.png'" "${run[@]}" tex:cut.png f32:0 surf:a:b.png:out.npy
exits 1 "give RGB an alpha" "${run[@]}" tex:rgb.npy f32:0 surf:a:b.png:out.npy
exits 1 "or a float of 16 or 32" "${run[@]}" tex:doubles.npy f32:0 surf:a:b.png:out.npy
exits 1 "'srgb' is for u8" "${run[@]}" tex:floats.npy:srgb f32:0 surf:a:b.png:out.npy
exits 1 "wrong number of axes" "${run[@]}" tex:grey.npy:cube f32:0 surf:a:b.png:out.npy
exits 2 "'lineer' is no option" "${run[@]}" tex:grey.npy:lineer f32:0 surf:a:b.png:out.npy
exits 2 "need 'normalized'" "${run[@]}" tex:grey.npy:wrap f32:0 surf:a:b.png:out.npy
exits 2 "integers cannot be filtered" "${run[@]}" tex:grey.npy:linear f32:0 surf:a:b.png:out.npy
exits 2 "with a .png or .npy file" "${run[@]}" tex:x.bin f32:0 surf:a:b.png:out.npy
exits 2 "only a 2-D surface of u8" "${run[@]}" tex:a:b.png f32:0 'surf:out.png:f32[1,1]'
holds cmp out.npy rgba.npy
