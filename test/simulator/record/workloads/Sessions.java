import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** An HTTP service that keeps each session for five seconds, and clients that come in waves. */
public class Sessions {
    public static void main(String[] args) throws Exception {
        var sessions = new ConcurrentHashMap<String, List<String>>();
        var expiry = Executors.newSingleThreadScheduledExecutor();
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 8080), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", exchange -> {
            var rows = sessions.computeIfAbsent(exchange.getRequestURI().getPath(), id -> {
                expiry.schedule(() -> sessions.remove(id), 5, TimeUnit.SECONDS);
                return IntStream.range(0, 2000).mapToObj(row -> id + " row " + row).toList();
            });
            var page = String.join("\n", rows).getBytes();
            exchange.sendResponseHeaders(200, page.length);
            try (var body = exchange.getResponseBody()) {
                body.write(page);
            }
        });
        server.start();

        var client = HttpClient.newHttpClient();
        for (long start = System.nanoTime(); ; Thread.sleep(20)) {
            boolean busy = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start) % 20 < 10;
            CompletableFuture.allOf(IntStream.range(0, busy ? 16 : 1).mapToObj(i -> {
                var session = URI.create("http://127.0.0.1:8080/" + ThreadLocalRandom.current().nextInt(4000));
                return client.sendAsync(HttpRequest.newBuilder(session).build(), HttpResponse.BodyHandlers.ofString());
            }).toArray(CompletableFuture[]::new)).join();
        }
    }
}
