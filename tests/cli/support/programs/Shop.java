// Known work for the JVM's profilers. It makes the file that its argument names once a thread is
// waiting for a lock, and holds that lock until its work is done and its input has ended.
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
        for (int i = 0; i < 20; i++)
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
            Files.createFile(Path.of(arguments[0]));
            long start = System.currentTimeMillis();
            for (int round = 0; round < 20 || System.currentTimeMillis() - start < 600; round++) {
                checksum(3_000_000);
                receipts();
            }
            System.in.read();
        }
        customer.join();
    }
}
