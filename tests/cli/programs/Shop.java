// Known work for the JVM's profilers. Arguments: milliseconds to run, and a marker file to make
// once all threads are at work.
import java.nio.file.Files;
import java.nio.file.Path;

public class Shop {
    static final Object till = new Object();
    static volatile long sum;
    static volatile Object kept;

    static void checksum(int rounds) {
        long hash = 7;
        for (int i = 0; i < rounds; i++)
            sum = hash = hash * 131 + i;
    }

    static void receipts() {
        for (int i = 0; i < 100; i++)
            kept = new long[4096];
    }

    static void queue() {
        synchronized (till) {
            sum++;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread customer = new Thread(Shop::queue, "customer 1");
        synchronized (till) {
            customer.start();
            while (customer.getState() != Thread.State.BLOCKED)
                Thread.sleep(1);
            if (arguments.length > 1)
                Files.createFile(Path.of(arguments[1]));
            long end = System.currentTimeMillis() + Long.parseLong(arguments[0]);
            while (System.currentTimeMillis() < end) {
                checksum(3_000_000);
                receipts();
            }
        }
        customer.join();
    }
}
