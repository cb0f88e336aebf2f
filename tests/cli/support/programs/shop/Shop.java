package shop;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/** Does the piece of work that its first argument names. Tests find lines by their comments. */
public class Shop {
    static final int LOOKUPS = 1;
    static long sink;

    static long mix(long hash, int rounds) {
        for (int i = 0; i < rounds; i++) hash = hash * 31 + (i ^ hash >>> 7); // mixing
        return hash;
    }

    static long price(long hash) {
        return mix(hash, 3000); // pricing
    }

    static long tax(long hash) {
        return mix(hash, 1000);
    }

    static void checkOut(int orders) {
        LongUnaryOperator order = hash -> tax(price(hash));
        for (int i = 0; i < orders; i++) sink = order.applyAsLong(sink);
    }

    static void search() {
        List<Integer> stock = new ArrayList<>();
        for (int i = 0; i < 2000; i++) stock.add(i);
        for (int i = 0; i < 15000 * LOOKUPS; i++) sink += stock.indexOf(1999 - i % 7);
    }

    static native long outside(int rounds);

    static long callBack(long hash) {
        return mix(hash, 100000);
    }

    public static class Red implements LongUnaryOperator {
        public long applyAsLong(long hash) {
            for (int i = 0; i < 1000; i++) hash = hash * 31 + (i ^ hash >>> 7);
            return hash;
        }
    }

    public static class Tan implements LongUnaryOperator {
        public long applyAsLong(long hash) {
            for (int i = 0; i < 1000; i++) hash = hash * 31 + (i ^ hash >>> 7);
            return hash;
        }
    }

    /** The class is unloaded afterwards, so the next one gets its memory. */
    static void runFresh(String name) throws Exception {
        URL[] path = {Shop.class.getProtectionDomain().getCodeSource().getLocation()};
        try (var loader = new URLClassLoader(path, null)) {
            var work = (LongUnaryOperator) loader.loadClass(name).getConstructor().newInstance();
            for (int i = 0; i < 10000; i++) sink = work.applyAsLong(sink);
        }
    }

    static void red() throws Exception {
        runFresh("shop.Shop$Red");
    }

    static void tan() throws Exception {
        runFresh("shop.Shop$Tan");
    }

    static void churn() throws Exception {
        for (int i = 0; i < 21; i++) {
            if (i % 3 == 0) red();
            else tan();
            System.gc();
        }
    }

    static void nap() throws InterruptedException {
        Thread.sleep(300);
    }

    static void serve() throws IOException {
        System.out.println("ready");
        while (System.in.available() == 0) checkOut(100);
    }

    // Before anything records it, it waits for scorch to set a flag, and writes down the outcome.
    static void report() throws Exception {
        var vm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        String value = "false";
        for (int i = 0; i < 2000 && value.equals("false"); i++) {
            Thread.sleep(10);
            value = vm.getVMOption("DebugNonSafepoints").getValue();
        }
        Files.writeString(Path.of("flag"), value);
        Thread.sleep(Long.MAX_VALUE);
    }

    public static void main(String[] words) throws Exception {
        switch (words[0]) {
            case "checkOut" -> checkOut(Integer.parseInt(words[1]));
            case "search" -> search();
            case "churn" -> churn();
            case "nap" -> nap();
            case "serve" -> serve();
            case "report" -> report();
            case "outside" -> {
                System.load(words[1]);
                sink = outside(500);
            }
            case "halt" -> {
                checkOut(200);
                Runtime.getRuntime().halt(0);
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        System.out.println("done");
    }
}
