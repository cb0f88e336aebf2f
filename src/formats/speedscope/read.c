#include "formats/speedscope/speedscope.h"

const struct format format_speedscope = {
    .name = "speedscope",
    .summary = "speedscope's JSON, as from py-spy and rbspy",
    .write = speedscope_write,
    .spells_frames = true,
    .endings = ".speedscope.json",
};
