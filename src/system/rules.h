// The rules that say what is worth telling about a machine.
//
// A rule is one row of the table in rules.c. It names a collector's series, one of a few tests, a
// level, and the sentences to show. findings.h applies the rules, so adding one needs no other
// code.
#pragma once

#include <stdbool.h>

#include "base/setting.h"

enum severity { SEVERITY_CRITICAL, SEVERITY_WARNING, SEVERITY_NOTE };

extern const char *const severity_words[];

enum rule_test {
    // Of one run.
    TEST_MEAN_ABOVE, // the mean is at least `level`
    TEST_MEAN_BELOW,
    TEST_OFTEN_ABOVE, // the value is at least `level` for a good part of the run
    TEST_HAPPENED,    // the total is at least `level`
    TEST_STANDS_OUT,  // one instance's mean is at least `level`, and the others' far below it
    TEST_SETTING_IS,  // the setting `name` is `value`
    // Of two. The mean moves by the share `level`, by `floor`, and by more than noise explains.
    TEST_ROSE,
    TEST_FELL,
    TEST_MOVED,
    TEST_SETTINGS_DIFFER, // those of `collector`
};

struct rule {
    const char *id;
    enum severity severity;
    const char *collector, *name; // the name is one or more shell patterns, joined by spaces
    enum rule_test test;
    double level;
    const char *headline; // a sentence
    struct advice advice; // sentences

    bool of_instances; // it looks at each disk, say, and not at the whole machine
    // The mean is taken as a share of this series' of the same instance.
    const char *over_collector, *over_name;
    double floor;       // the least mean that counts, or the least change of it
    double min_total;   // of a counter
    double min_seconds; // of recording; half a second if 0
    const char *value;
};

// Ends with an empty row.
extern const struct rule rules[];

static inline bool rule_compares(const struct rule *rule)
{
    return rule->test >= TEST_ROSE;
}
