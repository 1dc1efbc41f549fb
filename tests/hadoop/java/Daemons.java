import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.ha.HAServiceProtocol;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.webproxy.WebAppProxyServer;
import org.apache.hadoop.yarn.util.Records;

/**
 * Runs Hadoop's own daemons in one JVM, configured from the classpath. Reads one command a line
 * and answers each with a line that starts with "ok". Ends with its input, so that it never
 * outlives a test. Compiles against every release from 2.2.
 */
public final class Daemons {
  private ResourceManager resourceManager;

  private Daemons() {}

  public static void main(String[] args) {
    DefaultMetricsSystem.setMiniClusterMode(true);
    Daemons daemons = new Daemons();
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println("ok " + daemons.run(Arrays.asList(line.split(" "))));
      }
    } catch (Exception | LinkageError e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  private String run(List<String> words) throws Exception {
    switch (words.get(0)) {
      case "resourcemanager":
        resourceManager = new ResourceManager();
        return start(resourceManager);
      case "nodemanager":
        return start(new NodeManager());
      case "webproxy":
        return start(new WebAppProxyServer());
      case "active":
        admin().transitionToActive(byOperator());
        return "";
      case "standby":
        admin().transitionToStandby(byOperator());
        return "";
      case "submit":
        return submit(words.get(1), words.get(2).equals("unmanaged"));
      default:
        throw new IllegalArgumentException("unknown command " + words);
    }
  }

  private static String start(Service daemon) {
    daemon.init(new YarnConfiguration());
    daemon.start();
    return "";
  }

  /** What `yarn rmadmin` calls. Found by name because 2.2 has no failover. */
  private HAServiceProtocol admin() throws ReflectiveOperationException {
    Object context = resourceManager.getRMContext();
    return (HAServiceProtocol) context.getClass().getMethod("getRMAdminService").invoke(context);
  }

  private static HAServiceProtocol.StateChangeRequestInfo byOperator() {
    return new HAServiceProtocol.StateChangeRequestInfo(
        HAServiceProtocol.RequestSource.REQUEST_BY_USER);
  }

  /** Nobody starts the master of an unmanaged application, so it stays ACCEPTED. */
  private static String submit(String name, boolean unmanaged) throws Exception {
    String command =
        System.getProperty("java.home")
            + "/bin/java -Xmx96m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"
            + (" -Djava.security.krb5.conf=" + System.getProperty("java.security.krb5.conf", ""))
            + (" Master " + ManagementFactory.getRuntimeMXBean().getName().split("@")[0])
            + " ><LOG_DIR>/stdout 2>&1";
    ContainerLaunchContext container = Records.newRecord(ContainerLaunchContext.class);
    container.setCommands(Collections.singletonList(command));
    container.setEnvironment(
        Collections.singletonMap("CLASSPATH", System.getProperty("java.class.path")));
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(new YarnConfiguration());
      client.start();
      ApplicationSubmissionContext application =
          client.createApplication().getApplicationSubmissionContext();
      application.setApplicationName(name);
      application.setQueue("default");
      // Found by name because 2.2 has no tags.
      for (Method method : application.getClass().getMethods()) {
        if (method.getName().equals("setApplicationTags")) {
          method.invoke(application, Collections.singleton("of-" + name));
        }
      }
      application.setUnmanagedAM(unmanaged);
      application.setResource(Resource.newInstance(128, 1));
      application.setAMContainerSpec(container);
      return client.submitApplication(application).toString();
    }
  }
}
