// Allocates from a few thousand call paths on two threads, for the benchmark of reading JFR files.
import java.util.Random;

public class Allocator {
    static volatile Object kept;

    static void parse(int route) { step(route); }
    static void render(int route) { step(route); }

    static void step(int route) {
        if (route == 1)
            kept = new byte[4096];
        else if (route % 2 == 0)
            parse(route / 2);
        else
            render(route / 2);
    }

    public static void main(String[] arguments) throws Exception {
        int allocations = Integer.parseInt(arguments[0]);
        Runnable work = () -> new Random(1).ints(allocations / 2, 4096, 8192).forEach(Allocator::step);
        Thread other = new Thread(work, "worker");
        other.start();
        work.run();
        other.join();
    }
}
