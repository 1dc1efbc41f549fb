import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ReservationDefinition;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.api.records.ReservationRequest;
import org.apache.hadoop.yarn.api.records.ReservationRequestInterpreter;
import org.apache.hadoop.yarn.api.records.ReservationRequests;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.InMemoryPlan;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.InMemoryReservationAllocation;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.NoOverCommitPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.RLESparseResourceAllocation;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.ReservationAllocation;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.ReservationInterval;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.exceptions.PlanningException;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.GreedyReservationAgent;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.ReservationAgent;
import org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator;
import org.apache.hadoop.yarn.util.resource.ResourceCalculator;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/**
 * Hadoop's own plan, policy and greedy agent, driven by one command a line. Times are seconds, and
 * a piece is "start end megabytes vcores". The answer is "yes" or "no", the nanoseconds that Hadoop
 * took, and the pieces that it booked or its reason.
 */
public final class Oracle {
  static {
    Logger.getRootLogger().setLevel(Level.OFF);
  }

  private static final long SECOND = 1000;
  private static final String USER = "user";
  private static final String QUEUE = "plan";
  private static final ResourceCalculator CALCULATOR = new DefaultResourceCalculator();
  private static final Resource SMALLEST = Resource.newInstance(1, 1);

  private final ReservationAgent early = agent(true);
  private final ReservationAgent late = agent(false);
  private InMemoryPlan plan;

  private interface Call {
    void run() throws PlanningException;
  }

  private Oracle() {}

  public static void main(String[] args) throws IOException {
    Oracle oracle = new Oracle();
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println(oracle.answer(new Scanner(line)));
    }
  }

  private String answer(Scanner words) {
    String command = words.next();
    ReservationId id = ReservationId.newInstance(0, words.nextLong());
    switch (command) {
      case "plan":
        Resource all = resource(words);
        plan =
            new InMemoryPlan(
                null, new NoOverCommitPolicy(), early, all, SECOND, CALCULATOR, SMALLEST, all,
                QUEUE, null, true, new RMContextImpl());
        return "yes 0";
      case "check":
        ReservationAllocation proposed = allocation(id, words);
        return timed(id, () -> plan.getSharingPolicy().validate(plan, proposed));
      case "fixed":
        ReservationAllocation fixed = allocation(id, words);
        return plan.getReservationById(id) == null
            ? timed(id, () -> plan.addReservation(fixed, false))
            : timed(id, () -> plan.updateReservation(fixed));
      case "flexible":
        ReservationAgent agent = words.next().equals("Earliest") ? early : late;
        ReservationDefinition definition = definition(words);
        return timed(id, () -> agent.createReservation(id, USER, plan, definition));
      case "delete":
        return timed(id, () -> plan.deleteReservation(id));
      default:
        throw new IllegalArgumentException("unknown command " + command);
    }
  }

  private String timed(ReservationId id, Call call) {
    long began = System.nanoTime();
    try {
      call.run();
    } catch (PlanningException e) {
      return "no " + (System.nanoTime() - began) + " " + e.getMessage();
    }
    StringBuilder answer = new StringBuilder("yes " + (System.nanoTime() - began));
    ReservationAllocation booked = plan.getReservationById(id);
    if (booked != null) {
      for (Map.Entry<ReservationInterval, Resource> piece :
          booked.getAllocationRequests().entrySet()) {
        answer.append(' ').append(piece.getKey().getStartTime() / SECOND);
        answer.append(' ').append(piece.getKey().getEndTime() / SECOND);
        answer.append(' ').append(piece.getValue().getMemorySize());
        answer.append(' ').append(piece.getValue().getVirtualCores());
      }
    }
    return answer.toString();
  }

  private static ReservationAgent agent(boolean favorEarly) {
    Configuration configuration = new Configuration(false);
    configuration.setBoolean(ReservationAgent.FAVOR_EARLY_ALLOCATION, favorEarly);
    ReservationAgent agent = new GreedyReservationAgent();
    agent.init(configuration);
    return agent;
  }

  private static Resource resource(Scanner words) {
    return Resource.newInstance(words.nextLong(), words.nextInt());
  }

  /** Reads pieces, which may overlap. */
  private static ReservationAllocation allocation(ReservationId id, Scanner words) {
    RLESparseResourceAllocation sum = new RLESparseResourceAllocation(CALCULATOR);
    long start = Long.MAX_VALUE;
    long end = Long.MIN_VALUE;
    while (words.hasNext()) {
      ReservationInterval span =
          new ReservationInterval(words.nextLong() * SECOND, words.nextLong() * SECOND);
      sum.addInterval(span, resource(words));
      start = Math.min(start, span.getStartTime());
      end = Math.max(end, span.getEndTime());
    }
    ReservationRequests none =
        ReservationRequests.newInstance(
            Collections.<ReservationRequest>emptyList(), ReservationRequestInterpreter.R_ALL);
    return new InMemoryReservationAllocation(
        id, ReservationDefinition.newInstance(start, end, none, ""), USER, QUEUE, start, end,
        sum.toIntervalMap(), CALCULATOR, SMALLEST);
  }

  /** Reads "interpreter arrival deadline", then stages: "megabytes vcores count gang duration". */
  private static ReservationDefinition definition(Scanner words) {
    ReservationRequestInterpreter interpreter = ReservationRequestInterpreter.valueOf(words.next());
    long arrival = words.nextLong() * SECOND;
    long deadline = words.nextLong() * SECOND;
    List<ReservationRequest> stages = new ArrayList<>();
    while (words.hasNext()) {
      stages.add(
          ReservationRequest.newInstance(
              resource(words), words.nextInt(), words.nextInt(), words.nextLong() * SECOND));
    }
    return ReservationDefinition.newInstance(
        arrival, deadline, ReservationRequests.newInstance(stages, interpreter), "");
  }
}
