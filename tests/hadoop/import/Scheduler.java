import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Set;
import java.util.StringJoiner;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractCSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;

/**
 * For each path on its input, sets up a ResourceManager with that capacity-scheduler.xml and prints
 * what each queue gets, as JSON. It opens no port. Its arguments are the mebibytes and cores of a
 * node, and the labels, of which each gets one node.
 */
public final class Scheduler {
  private Scheduler() {}

  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    Thread.currentThread().setUncaughtExceptionHandler(
        (thread, error) -> {
          error.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String file = input.readLine(); file != null; file = input.readLine()) {
      YarnConfiguration configuration = new YarnConfiguration();
      configuration.addResource(new Path(file));
      configuration.setBoolean(YarnConfiguration.NODE_LABELS_ENABLED, true);
      QueueMetrics.clearQueueMetrics();
      try (ResourceManager resourceManager = new ResourceManager()) {
        System.out.println(capacities(resourceManager, configuration, args));
      }
    }
    Runtime.getRuntime().halt(0);
  }

  /** "null" if it refuses the file. */
  private static String capacities(
      ResourceManager resourceManager, YarnConfiguration configuration, String[] args)
      throws Exception {
    CapacityScheduler scheduler;
    Resource size = Resource.newInstance(Long.parseLong(args[0]), Integer.parseInt(args[1]));
    try {
      resourceManager.init(configuration);
      scheduler = (CapacityScheduler) resourceManager.getResourceScheduler();
      for (int index = 2; index < args.length; index++) {
        addNode(resourceManager.getRMContext(), args[index], size);
      }
    } catch (RuntimeException refusal) {
      return "null";
    }
    StringJoiner all = new StringJoiner(",", "[", "]");
    for (int index = 2; index < args.length; index++) {
      describe(scheduler, scheduler.getRootQueue(), args[index], all);
    }
    return all.toString();
  }

  private static void addNode(RMContext context, String label, Resource size) throws Exception {
    NodeId id = NodeId.newInstance("node" + label, 1);
    if (!label.isEmpty()) {
      Set<String> labels = Collections.singleton(label);
      context.getNodeLabelManager().addToCluserNodeLabelsWithDefaultExclusivity(labels);
      context.getNodeLabelManager().addLabelsToNode(Collections.singletonMap(id, labels));
    }
    RMNodeImpl node =
        new RMNodeImpl(id, context, id.getHost(), 1, 1, new NodeBase("/rack/node"), size, "3.4.1");
    context.getScheduler().handle(new NodeAddedSchedulerEvent(node));
  }

  /** Leaves out the queues that may not use the label, and all below those. */
  private static void describe(
      CapacityScheduler scheduler, CSQueue queue, String label, StringJoiner all) {
    Set<String> accessible = ((AbstractCSQueue) queue).getAccessibleNodeLabels();
    if (!label.isEmpty() && !accessible.contains("*") && !accessible.contains(label)) {
      return;
    }
    Resource minimum = queue.getEffectiveCapacity(label);
    Resource maximum = queue.getEffectiveMaxCapacity(label);
    all.add(
        String.format(
            "[\"%s\",\"%s\",[[%d,%d],[%d,%d]],%b]",
            label,
            queue.getQueuePath(),
            minimum.getMemorySize(),
            minimum.getVirtualCores(),
            maximum.getMemorySize(),
            maximum.getVirtualCores(),
            queue instanceof AbstractLeafQueue && isClosed(scheduler, (AbstractLeafQueue) queue)));
    if (queue.getChildQueues() != null) {
      for (CSQueue child : queue.getChildQueues()) {
        describe(scheduler, child, label, all);
      }
    }
  }

  /** Whether a first application would be refused, or never be started. */
  private static boolean isClosed(CapacityScheduler scheduler, AbstractLeafQueue leaf) {
    try {
      leaf.validateSubmitApplication(ApplicationId.newInstance(1, 1), "ada", leaf.getQueuePath());
    } catch (AccessControlException refusal) {
      return true;
    }
    for (CSQueue queue = leaf; queue != null; queue = queue.getParent()) {
      if (((AbstractCSQueue) queue).getMaxParallelApps() == 0) {
        return true;
      }
    }
    return scheduler.isSystemAppsLimitReached()
        || scheduler.getConfiguration().getMaxParallelAppsForUser("ada") == 0;
  }
}
