// Finds the frames and roots that a filter names.

import type { Profile } from "../data/report";
import type { Target } from "./query";

/** By frame: 1 if it is one of the targets. */
export function markFrames(profile: Profile, targets: readonly Target[]): Uint8Array {
  const marks = new Uint8Array(profile.frames.count);
  for (const target of targets) {
    const wanted = profile.names.indexOf(target.name);
    profile.frames.name[target.by][target.names].forEach((name, frame) => {
      if (name === wanted) marks[frame] = 1;
    });
  }
  return marks;
}

/** As on the command line, a root such as a thread's name matches as if it were a function. */
export function isTargetRoot(profile: Profile, targets: readonly Target[], name: number): boolean {
  return targets.some((target) => target.by === "function" && target.name === profile.names[name]);
}
