// With --subprocesses, py-spy starts each stack with a frame that quotes a whole command line:
//
//     process 4101:"python app.py --token abc"
//
// Those frames reach scorch in several formats, so their secrets are masked after any reader.
#pragma once

#include "profile/profile.h"

void profile_mask_process_frames(struct profile *profile);
