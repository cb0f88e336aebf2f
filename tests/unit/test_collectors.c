// Every collector, on stored machines whose ticks are two seconds apart.

#include <fnmatch.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/metrics/collectors/counters.h"
#include "stored_machine.h"

#define READ_FROM_FILES                                                                   \
    "cpu,memory,vm,disk,network,interrupts,processes,pressure,cgroup,numa,slab,nic,rdma," \
    "kernel-config,sysctl"

static void test_cpus_come_and_go(void **state)
{
    collect_from("cpu", "cpu");
    EXPECT("cpu", "busy", "", GAP, 50, 50, 0, 12.5);
    EXPECT("cpu", "user", "cpu0", GAP, 75, 50, 0, 0);
    EXPECT("cpu", "busy", "cpu1", GAP, 0, GAP, GAP, 25);
    EXPECT("cpu", "steal", "cpu1", GAP, 20, GAP, GAP, 0);
    EXPECT("cpu", "iowait", "cpu1", GAP, 30, GAP, GAP, GAP);
    EXPECT("cpu", "online", "", 2, 2, 1, 2, 2);
    EXPECT("cpu", "run-queue", "", 0, 5, GAP, GAP, GAP);
    EXPECT("cpu", "context-switches", "", GAP, 2000, GAP, GAP, GAP);
    EXPECT("cpu", "load-5", "", 0.29, 0.29, 0.29, 0.29, 0.29);
}

static void test_memory_is_in_bytes_and_gauges_are_told_from_counters(void **state)
{
    collect_from("memory", "memory,vm,pressure,numa");
    EXPECT("memory", "used", "", 2000 * KIB, 7000 * KIB);
    EXPECT("memory", "swap-used", "", 0, 600 * KIB);
    EXPECT("memory", "Active(anon)", "", 100 * KIB, GAP);
    EXPECT("memory", "HugePages_Total", "", 4, GAP);
    EXPECT("memory", "Novelty", "", 7 * KIB, GAP);
    EXPECT_NONE("memory", "VmallocTotal", "");
    EXPECT("vm", "nr_dirty", "", 50, 20);
    EXPECT("vm", "workingset_nodes", "", 9, 9);
    EXPECT("vm", "nr_dirtied", "", GAP, 300);
    EXPECT("vm", "pgpgout", "", GAP, 100 * KIB);
    EXPECT("vm", "pgfault", "", GAP, 500);
    EXPECT("vm", "minor-faults", "", GAP, 480);
    EXPECT("pressure", "cpu-some", "", GAP, 25);
    EXPECT("pressure", "io-full", "", GAP, 5);
    EXPECT("numa", "numa_miss", "node1", GAP, 30);
    EXPECT("numa", "MemFree", "node1", 3000 * KIB, 3000 * KIB);
}

static void test_slab_caches_are_read_every_ten_seconds(void **state)
{
    collect_from("slab", "slab");
    double page = getpagesize(), large = 1000 * page;
    EXPECT("slab", "free-order-1", "node0/Normal", 1399, 1399, 1399, 1399, 1399, 1399);
    EXPECT("slab", "size", "dentry", large, large, large, large, large, 2 * page);
    EXPECT("slab", "objects", "unloaded", 900, 900, 900, 900, 900, GAP);
    EXPECT_NONE("slab", "size", "tiny");
}

static struct cost cost_of(const char *collector, const char *phase)
{
    cost_list costs = {0};
    system_list_costs(&found, &costs);
    struct cost wanted = {0};
    VEC_EACH (cost, &costs)
        if (str_is(cost->collector, collector) && !strcmp(cost->phase, phase))
            wanted = *cost;
    VEC_FREE(&costs);
    return wanted;
}

static void test_disks_wrap_reset_and_vanish(void **state)
{
    collect_from("disk", "disk");
    EXPECT("disk", "read-bytes", "sda", GAP, 2000 * 512, 0, GAP, GAP, GAP, GAP);
    EXPECT("disk", "utilisation", "sda", GAP, 75, 0, GAP, GAP, GAP, GAP);
    EXPECT("disk", "queue", "sda", GAP, 2, 0, GAP, GAP, GAP, GAP);
    EXPECT("disk", "read-latency", "sda", GAP, 2e6, GAP, GAP, GAP, GAP, GAP);
    EXPECT("disk", "write-latency", "sda", GAP, 6e6, GAP, GAP, GAP, GAP, GAP);
    EXPECT("disk", "latency", "sda", GAP, 5e6, GAP, GAP, GAP, GAP, GAP);
    EXPECT("disk", "in-flight", "sda", 0, 3, 0, GAP, GAP, GAP, GAP);
    EXPECT("disk", "flushes", "sda", GAP, 2, 0, GAP, GAP, GAP, GAP);
    EXPECT("disk", "reads", "loop1", GAP, 4, GAP, GAP, GAP, GAP, GAP);
    EXPECT("disk", "reads", "sdb", GAP, 10, GAP, GAP, GAP, GAP, 3);
    EXPECT_NONE("disk", "flushes", "sdb");
    EXPECT_NONE("disk", "reads", "loop0");
    EXPECT_NONE("disk", "reads", "sda1");

    assert_int_equal(cost_of("disk", "collect").calls, 7);
    assert_int_equal(cost_of("disk", "collect").failures, 2);
    assert_int_equal(cost_of("disk", "write").calls, 7);
    assert_int_equal(found.log.len, 1);
    assert_string_equal(system_text(&found, found.log.items[0].text).ptr,
                        "can't read /proc/diskstats: no such file or directory");
}

static void test_network_and_interrupts(void **state)
{
    collect_from("network", "network,interrupts");
    EXPECT("network", "received-bytes", "eth0", GAP, 1500, GAP);
    EXPECT("network", "receive-drops", "eth0", GAP, 1, GAP);
    EXPECT("network", "sent-bytes", "eth0", GAP, 200, GAP);
    EXPECT("network", "Tcp:CurrEstab", "", 7, 3, 3);
    EXPECT("network", "Tcp:RetransSegs", "", GAP, 3, 0);
    EXPECT("network", "IpExt:InOctets", "", GAP, 1000, 0);
    EXPECT("network", "Udp6:RcvbufErrors", "", GAP, 4, 0);
    EXPECT_NONE("network", "Tcp:RtoMin", "");
    EXPECT_NONE("network", "sent-bytes", "spare");
    EXPECT("interrupts", "hard", "", GAP, 320, GAP);
    EXPECT("interrupts", "hard", "24 eth0-rx", GAP, 20, GAP);
    EXPECT("interrupts", "hard", "LOC", GAP, 300, GAP);
    EXPECT("interrupts", "hard", "cpu0", GAP, 110, GAP);
    EXPECT("interrupts", "soft", "NET_RX", GAP, 11, GAP);
    EXPECT_NONE("interrupts", "hard", "25 unused");
}

static void test_processes_come_and_go_under_odd_names(void **state)
{
    collect_from("processes", "processes");
    const char *odd = "a) R 7 (b\nc/30";
    EXPECT("processes", "cpu", odd, GAP, 0.6, 0, GAP);
    EXPECT("processes", "threads", odd, GAP, 2, 2, GAP);
    EXPECT("processes", "cpu", "renamed/30", GAP, GAP, GAP, 0.1);
    EXPECT("processes", "user", "make/100", GAP, 0.1, 0, 0.02);
    EXPECT("processes", "system", "make/100", GAP, 0.05, 0, 0);
    EXPECT("processes", "rss", "make/100", GAP, 300.0 * getpagesize(), 300.0 * getpagesize(), GAP);
    EXPECT("processes", "user", "cc/101", GAP, 0.2, GAP, GAP);
    EXPECT("processes", "cpu", "as/7", GAP, 0.05, 0.25, 0);
    EXPECT("processes", "recorded-cpu", "", GAP, 0.4, 0, 0.02);
    EXPECT("processes", "other-cpu", "", GAP, 0.6, 0.25, 0.1);
    EXPECT("processes", "count", "", 4, 6, 5, 5);
    EXPECT_NONE("processes", "cpu", "veteran/20");
    EXPECT_NONE("processes", "cpu", "launcher/100");
}

static void test_both_versions_of_cgroups_agree(void **state)
{
    for (int version = 1; version <= 2; version++) {
        collect_from(version == 1 ? "cgroup1" : "cgroup2", "cgroup");
        EXPECT("cgroup", "cpu", "", GAP, 0.5);
        EXPECT("cgroup", "cpu-limit", "", 0.5, 0.5);
        EXPECT("cgroup", "throttled", "", GAP, 75);
        EXPECT("cgroup", "throttled-time", "", GAP, 0.3);
        EXPECT("cgroup", "memory", "", 5e6, 5e6);
        EXPECT("cgroup", "memory-limit-hits", "", GAP, 4);
        EXPECT("cgroup", "oom-kills", "", GAP, 1);
        if (version == 1)
            EXPECT_NONE("cgroup", "memory-limit", "");
    }
    EXPECT("cgroup", "memory-limit", "", 9e6, 9e6);
    EXPECT("cgroup", "cpu-some", "", GAP, 30);
}

static void test_network_cards_and_rdma(void **state)
{
    collect_from("cards", "nic,rdma");
    EXPECT("nic", "bw_in_allowance_exceeded", "ens5", GAP, 20);
    EXPECT("nic", "ena_srd_mode", "ens5", 3, 3);
    EXPECT("nic", "queue_0_tx_bytes", "ens5", GAP, 4000);
    EXPECT("nic", "queue_1_rx_a_name_of_full_length", "ens5", GAP, GAP);
    EXPECT_NONE("nic", "peer_ifindex", "veth0");
    EXPECT("rdma", "port_xmit_data", "mlx5_0/1", GAP, 1000);
    EXPECT("rdma", "send-size", "efa_0/1", GAP, 4096);
    EXPECT("rdma", "cmds_err", "efa_0", GAP, 1);
    EXPECT_NONE("rdma", "lifespan", "efa_0/1");
}

static void test_settings_hold_nothing_private(void **state)
{
    collect_from("settings", "machine,kernel-config,sysctl");
    CLEANUP(buffer_deinit) struct buffer all = {0};
    VEC_EACH (setting, &found.settings) {
        struct str name = system_text(&found, setting->name);
        if (!str_is(name, "architecture") && !str_is(name, "page-size"))
            buffer_printf(&all, "%s=%s\n", name.ptr, system_text(&found, setting->value).ptr);
    }
    assert_string_equal(buffer_c_str(&all), "cpu-model=Example CPU @ 2.00GHz\n"
                                            "virtual=yes\n"
                                            "cpus=5\n"
                                            "memory=8192000\n"
                                            "os=Example Linux 1\n"
                                            "kernel=6.1.0-example\n"
                                            "huge-pages=madvise\n"
                                            "boot-parameters=mitigations=off isolcpus=2-3\n"
                                            "CONFIG_HZ=250\n"
                                            "CONFIG_KEYS=y\n"
                                            "CONFIG_DEFAULT_TCP_CONG=\"cubic\"\n"
                                            "kernel.sched_autogroup_enabled=1\n"
                                            "net.ipv4.tcp_congestion_control=bbr2\n"
                                            "net.ipv4.tcp_rmem=4096 131072 6291456\n"
                                            "vm.swappiness=60\n");
}

static void test_a_missing_source_costs_one_note_and_one_call(void **state)
{
    collect_from_text(STR("== nothing\n== at\n== all\n"), READ_FROM_FILES);
    assert_int_equal(found.tick_count, 3);
    size_t count = 0;
    for (struct str names = STR(READ_FROM_FILES); names.len; count++) {
        struct str name = str_take_until(&names, ',');
        AUTO_FREE char *collector = memory_printf("%.*s", STR_ARGS(name));
        assert_int_equal(cost_of(collector, "collect").calls, 1);
        assert_int_equal(cost_of(collector, "collect").failures, 1);
    }
    assert_int_equal(found.log.len, count);
    VEC_EACH (entry, &found.log)
        assert_true(str_starts_with(system_text(&found, entry->text), "not available: "));
}

#define CARD "-- sys/class/net/a/device\n-- sys/class/net/a/ethtool\nsent 0\n"
#define FAULTS(count) "-- proc/vmstat\nnr_dirty 7\npswpin 0\npgfault " #count "\n"

// There are 100 faults a second throughout, and they are read before the card is asked.
static void test_a_tick_that_is_held_up_gives_right_rates_or_gaps(void **state)
{
    collect_from_text(STR("==\n" CARD FAULTS(0) "== held up, joined\n" FAULTS(200) "==\n" FAULTS(
                          500) "== held up\n" FAULTS(700) "==\n" FAULTS(1000) "==\n" FAULTS(1200)),
                      "vm,nic");
    EXPECT("vm", "pgfault", "", GAP, 100, GAP, GAP, 100);
    EXPECT("vm", "pswpin", "", GAP, 0, 0, 0, 0);
    EXPECT("vm", "nr_dirty", "", 7, 7, 7, 7, 7);
    assert_int_equal(found.log.len, 1);
}

static void test_a_tick_that_is_held_up_once_is_not_lost(void **state)
{
    collect_from_text(STR("==\n" CARD FAULTS(0) "== held up once\n" FAULTS(300) "==\n" FAULTS(500)),
                      "vm,nic");
    EXPECT("vm", "pgfault", "", GAP, 100, 100);
    assert_int_equal(found.log.len, 0);
}

// The sanitizers watch, and each series must be declared in full.
static void test_files_with_lines_cut_short_do_no_harm(void **state)
{
    const char *machines[] = {"cpu",     "memory",  "disk",  "network",  "processes",
                              "cgroup1", "cgroup2", "cards", "settings", "slab"};
    uint64_t random = 1;
    for (size_t round = 0; round < 4 * COUNT_OF(machines); round++) {
        CLEANUP(buffer_deinit) struct buffer text = {0}, cut = {0};
        read_machine(machines[round % COUNT_OF(machines)], &text);
        for (struct str rest = buffer_str(&text); rest.len;) {
            struct str line = str_take_until(&rest, '\n');
            random = hash_integer(random);
            if (!str_starts_with(line, "--") && !str_starts_with(line, "=="))
                line.len = MIN(line.len, random % (2 * line.len + 1));
            buffer_printf(&cut, "%.*s\n", STR_ARGS(line));
        }
        collect_from_text(buffer_str(&cut), READ_FROM_FILES ",machine");
        VEC_EACH (measure, &found.measures)
            assert_true(measure->name && measure->unit && measure->help);
    }
}

static void test_multiplexed_counts_are_scaled_interval_by_interval(void **state)
{
    struct counted_event event = {0};
    counted_event_advance(&event, (struct event_reading){1000, 100, 100});
    assert_int_equal(event.total, 1000);
    counted_event_advance(&event, (struct event_reading){1500, 200, 125});
    assert_int_equal(event.total, 3000);
    counted_event_advance(&event, (struct event_reading){1500, 300, 125}); // it got no counter
    assert_false(event.is_known);
    counted_event_advance(&event, (struct event_reading){1500, 300, 125}); // the program slept
    assert_true(event.is_known);
    counted_event_advance(&event, (struct event_reading){1600, 400, 175});
    assert_int_equal(event.total - event.base, 200);
}

static void test_patterns_match_as_in_fnmatch(void **state)
{
    static const char *const patterns[] = {"*",      "**",    "a*",   "*ab",  "*ab*",
                                           "a*ab",   "a*b*",  "*a*b", "*a?*", "[ab]",
                                           "*[ab]c", "*a\\*", "ab"};
    static const char *const names[] = {"",    "a",   "b",    "ab",  "aab",
                                        "abc", "cab", "cabc", "acb", "a*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            assert_int_equal(text_matches(names[j], patterns[i]),
                             !fnmatch(patterns[i], names[j], 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpus_come_and_go),
        cmocka_unit_test(test_memory_is_in_bytes_and_gauges_are_told_from_counters),
        cmocka_unit_test(test_slab_caches_are_read_every_ten_seconds),
        cmocka_unit_test(test_disks_wrap_reset_and_vanish),
        cmocka_unit_test(test_network_and_interrupts),
        cmocka_unit_test(test_processes_come_and_go_under_odd_names),
        cmocka_unit_test(test_both_versions_of_cgroups_agree),
        cmocka_unit_test(test_network_cards_and_rdma),
        cmocka_unit_test(test_settings_hold_nothing_private),
        cmocka_unit_test(test_a_missing_source_costs_one_note_and_one_call),
        cmocka_unit_test(test_a_tick_that_is_held_up_gives_right_rates_or_gaps),
        cmocka_unit_test(test_a_tick_that_is_held_up_once_is_not_lost),
        cmocka_unit_test(test_files_with_lines_cut_short_do_no_harm),
        cmocka_unit_test(test_patterns_match_as_in_fnmatch),
        cmocka_unit_test(test_multiplexed_counts_are_scaled_interval_by_interval),
    };
    return cmocka_run_group_tests(tests, NULL, forget_machine);
}
