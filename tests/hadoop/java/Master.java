import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** An ApplicationMaster with a small web server that answers REEF's driver lookup. */
public final class Master {
  private static final String DRIVER =
      "{\"remoteId\":\"socket://127.0.0.1:9100\",\"services\":[]}";
  private static volatile FinalApplicationStatus outcome;

  private Master() {}

  public static void main(String[] args) {
    // Its NodeManager cannot end it after being killed, and it would look for YARN for minutes.
    new Thread(() -> haltAfter(args[0])).start();
    try {
      run();
    } catch (Exception e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private static void haltAfter(String pid) {
    try {
      String wait = "while kill -0 " + pid + " && kill -0 $PPID; do sleep 1; done";
      new ProcessBuilder("sh", "-c", wait).start().waitFor();
    } catch (IOException | InterruptedException e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private static void run() throws Exception {
    HttpServer web = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    web.createContext("/", Master::answer);
    web.setExecutor(Executors.newCachedThreadPool());
    web.start();

    AMRMClient<AMRMClient.ContainerRequest> yarn = AMRMClient.createAMRMClient();
    yarn.init(new YarnConfiguration());
    yarn.start();
    yarn.registerApplicationMaster(
        "localhost", 9100, "http://127.0.0.1:" + web.getAddress().getPort());
    while (outcome == null) {
      yarn.allocate(0);
      Thread.sleep(300);
    }
    yarn.unregisterApplicationMaster(outcome, "told to finish", "http://history.invalid/job");
  }

  private static void answer(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    String last = path.substring(path.lastIndexOf('/') + 1);
    if (path.equals("/Reef/v1/Driver/")) {
      send(exchange, 200, DRIVER);
    } else if (path.equals("/api/v1/echo")) {
      send(exchange, 200, exchange.getRequestURI() + " " + exchange.getRequestHeaders().entrySet());
    } else if (path.startsWith("/api/v1/mebibytes/")) {
      byte[] mebibyte = new byte[1 << 20];
      exchange.sendResponseHeaders(200, 0);
      try (OutputStream body = exchange.getResponseBody()) {
        for (int left = Integer.parseInt(last); left > 0; left--) {
          body.write(mebibyte);
        }
      }
    } else if (path.equals("/api/v1/slow")) {
      LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(10));
      send(exchange, 200, "at last");
    } else if (path.startsWith("/finish/")) {
      send(exchange, 200, last);
      outcome = FinalApplicationStatus.valueOf(last);
    } else {
      send(exchange, 404, "the master has no " + path);
    }
  }

  private static void send(HttpExchange exchange, int status, String text) throws IOException {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    exchange.getResponseHeaders().set("Content-Type", "text/plain");
    exchange.getResponseHeaders().set("Set-Cookie", "master=1");
    exchange.sendResponseHeaders(status, bytes.length);
    try (OutputStream body = exchange.getResponseBody()) {
      body.write(bytes);
    }
  }
}
