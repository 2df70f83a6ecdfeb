package mrhost;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Access to the ResourceManager. */
final class Cluster {
  private Cluster() {}

  static YarnClient connect(Configuration conf) {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(new YarnConfiguration(conf));
    yarn.start();
    return yarn;
  }

  /**
   * Returns how many map tasks fit on the nodes, and at least 1. This is the first connection, so
   * it uses short timeouts; by default Hadoop would retry for 15 minutes.
   */
  static long countContainers(Configuration conf) throws Failure {
    Configuration probeConf = new Configuration(conf);
    int managerCount = conf.getStringCollection("yarn.resourcemanager.ha.rm-ids").size();
    probeConf.setInt("yarn.client.failover-max-attempts", managerCount + 1);
    probeConf.setInt("yarn.resourcemanager.connect.max-wait.ms", 200);
    probeConf.setInt("yarn.resourcemanager.connect.retry-interval.ms", 200);
    probeConf.setInt("ipc.client.connect.max.retries", 0);
    probeConf.setInt("ipc.client.connect.max.retries.on.timeouts", 0);
    probeConf.setInt("ipc.client.connect.timeout", 5000);
    probeConf.setInt("ipc.client.rpc-timeout.ms", 10000);
    probeConf.setBoolean("yarn.timeline-service.enabled", false);
    int containerMegabytes = conf.getInt("mapreduce.map.memory.mb", 1);
    long containerCount = 0;
    try (YarnClient yarn = connect(probeConf)) {
      for (NodeReport node : yarn.getNodeReports(NodeState.RUNNING)) {
        containerCount += node.getCapability().getMemorySize() / containerMegabytes;
      }
    } catch (IOException | YarnException e) {
      throw new Failure("cannot reach the ResourceManager: " + e.getMessage());
    }
    return Math.max(containerCount, 1);
  }
}
