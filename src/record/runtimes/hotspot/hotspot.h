// Java, and the other languages of OpenJDK's virtual machine, HotSpot.
//
// A sample's copy of the stack has all of a thread's frames. Only their sizes and names must be
// read from the process, which needs no flag and no agent:
//
//     vm       finds the VM's structures
//     code     says what an address in generated code stands for
//     methods  reads names and lines
//     history  keeps what was read, by time
//     frames   steps through the copy
//     sources  finds the classes' files
//     names    makes the profile's frames
//
// The reading is done as soon as a sample arrives, so that it is over before code is replaced or
// the process exits. The sample is unwound later, from what was kept.
#pragma once

#include "record/runtimes/runtime.h"

extern const struct runtime runtime_hotspot;
