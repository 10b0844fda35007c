import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;

/** A web service with one of three ordinary bugs, which each request sets off. */
public class Shop {
    enum Bug { HEAP, THREADS, LOG }

    private static final List<byte[]> sessions = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Bug bug = Bug.valueOf(args[0]);
        int amount = Integer.parseInt(args[1]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 8080), 0);
        server.createContext("/ready", exchange -> exchange.sendResponseHeaders(204, -1));
        server.createContext("/", exchange -> {
            int status = 204;
            try {
                serve(bug, amount);
            } catch (OutOfMemoryError e) {
                status = 500;
            }
            exchange.sendResponseHeaders(status, -1);
        });
        server.start();
    }

    private static void serve(Bug bug, int amount) {
        switch (bug) {
            // Sessions never expire.
            case HEAP -> {
                for (int kept = 0; kept < amount; kept += 1 << 16) {
                    sessions.add(new byte[1 << 16]);
                }
            }
            // Each request makes a pool, and none is shut down.
            case THREADS -> {
                var pool = Executors.newFixedThreadPool(amount);
                for (int i = 0; i < amount; i++) {
                    pool.execute(() -> {});
                }
            }
            // Debug logging was left on.
            case LOG -> {
                byte[] line = ("DEBUG " + "payload ".repeat(1023) + ".\n").getBytes();
                for (int written = 0; written < amount; written += line.length) {
                    System.out.write(line, 0, line.length);
                }
            }
        }
    }
}
