package mrhost;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.TaskType;

/** Divides a task's container between its JVM, which only moves bytes, and the engine. */
final class Container {
  private static final int MIN_CONTAINER_MB = 512;

  /** The non-heap memory of a JVM that runs Hadoop. */
  private static final int JVM_OVERHEAD_MB = 160;

  /** These shorten startup and reduce virtual memory, which YARN may also limit. */
  private static final String JVM_OPTIONS =
      "-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1"
          + " -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m";

  private final Configuration conf;
  private final TaskType type;
  private final String prefix;

  Container(Configuration conf, TaskType type) {
    this.conf = conf;
    this.type = type;
    prefix = type == TaskType.MAP ? "mapreduce.map." : "mapreduce.reduce.";
  }

  /** Keeps the size that Hadoop would give the container, and shrinks the heap within it. */
  void configure() throws Failure {
    JobConf job = new JobConf(conf);
    int megabytes = job.getMemoryRequired(type);
    if (megabytes < MIN_CONTAINER_MB) {
      throw new Failure(
          String.format(
              "invalid value %s for %smemory.mb: expected an integer of at least %s",
              megabytes, prefix, MIN_CONTAINER_MB));
    }
    conf.setInt(prefix + "memory.mb", megabytes);
    String options = job.getTaskJavaOpts(type).replaceAll("(^|\\s)-Xm[nsx]\\S+", "");
    conf.set(
        prefix + "java.opts", JVM_OPTIONS + " " + options + " -Xmx" + getHeapMegabytes() + "m");
    // Hadoop's buffers must fit that heap, whatever the site has chosen for Java jobs.
    if (type == TaskType.MAP) {
      conf.setInt("mapreduce.task.io.sort.mb", Math.min(getHeapMegabytes() / 4, 256));
    } else {
      conf.unset("mapreduce.reduce.memory.totalbytes");
      conf.set("mapreduce.reduce.shuffle.input.buffer.percent", "0.4");
      conf.set("mapreduce.reduce.input.buffer.percent", "1.0");
    }
  }

  int getCoreCount() {
    return Math.max(conf.getInt(prefix + "cpu.vcores", 1), 1);
  }

  /**
   * Three quarters of the memory outside the JVM. The rest is for the program and the job's stages.
   */
  long getEngineBytes() {
    return ((long) (getContainerMegabytes() - getHeapMegabytes() - JVM_OVERHEAD_MB) << 20) / 4 * 3;
  }

  private int getContainerMegabytes() {
    return conf.getInt(prefix + "memory.mb", MIN_CONTAINER_MB);
  }

  private int getHeapMegabytes() {
    return getContainerMegabytes() / 4;
  }
}
