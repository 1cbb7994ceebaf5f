#!/usr/bin/env bash
# usage: spills_to_shared.sh [TEST_RANDOM]
# The test of QUIRK_SPILLS_TO_SHARED. Mesa 26.1 spills this program's registers to shared memory, and reorders the spills.
#
# Only one random program in thousands shows the fault, and any change to its code may hide it. The cure of
# QUIRK_SINGLE_LANES does so here, and this program is right without that. To find another seed, run test-random on
# radeon-gfx1201 with PTX2SPV_HIDE_QUIRKS=SPILLS_TO_SHARED.
PTX2SPV_HIDE_QUIRKS=SINGLE_LANES,${PTX2SPV_HIDE_QUIRKS-} exec "${1:-test-random}" --first 2790 vulkan
