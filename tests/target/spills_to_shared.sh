#!/usr/bin/env bash
# The test of QUIRK_SPILLS_TO_SHARED, for tools/check-quirks, which puts test-random on the path.
#
# Only one random program in thousands shows the fault, and any change to its code may hide it. The cure of
# QUIRK_SINGLE_LANES does so here, and this program is right without that. To find another seed, run test-random on
# radeon-gfx1201 with PTX2SPV_HIDE_QUIRKS=SPILLS_TO_SHARED.
PTX2SPV_HIDE_QUIRKS=SINGLE_LANES,${PTX2SPV_HIDE_QUIRKS-} exec test-random --first 2790 vulkan
