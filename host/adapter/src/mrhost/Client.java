package mrhost;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.ShutdownHookManager;

/**
 * Submits the job that mrhost describes on stdin, and monitors it until it finishes. If stdin
 * closes earlier, mrhost has exited, and the job is killed. The peer is {@code
 * runner/yarn/client.rs}.
 */
public final class Client {
  /**
   * Hadoop would apply these to the chunks, or upload files that mrhost ships under other names.
   */
  private static final String[] EXCLUDED_KEYS = {
    "mapred.combiner.class",
    "mapred.input.format.class",
    "mapred.mapper.class",
    "mapred.output.format.class",
    "mapred.partitioner.class",
    "mapred.reducer.class",
    "mapreduce.job.cache.archives",
    "mapreduce.job.cache.files",
    "mapreduce.job.combine.class",
    "mapreduce.job.output.group.comparator.class",
    "mapreduce.job.output.key.comparator.class",
    "tmparchives",
    "tmpfiles",
  };

  private final Job job;

  /** The directories to delete if mrhost dies. */
  private final List<String> cleanupDirectories;

  private boolean isRunning;
  private boolean isCancelled;

  /** Exits with 0 only if the job succeeded. */
  public static void main(String[] arguments) {
    try {
      DataInputStream stdin = new DataInputStream(new BufferedInputStream(System.in));
      new Client(stdin).run(stdin);
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      Monitor.printEvent("error", e.getMessage() == null ? e.toString() : e.getMessage());
      System.exit(1);
    }
  }

  private Client(DataInputStream in) throws Exception {
    JobConf conf = new JobConf();
    for (int remaining = in.readInt(); remaining > 0; remaining--) {
      conf.set(Wire.readText(in), Wire.readText(in));
    }
    for (String key : EXCLUDED_KEYS) {
      conf.unset(key);
    }
    conf.setUseNewMapper(true);
    conf.setUseNewReducer(true);
    new Container(conf, TaskType.MAP).configure();
    if (conf.getNumReduceTasks() > 0) {
      new Container(conf, TaskType.REDUCE).configure();
    }
    List<String> localFiles = new ArrayList<>();
    List<URI> remoteFiles = new ArrayList<>();
    for (int remaining = in.readInt(); remaining > 0; remaining--) {
      URI file = new Path(Wire.readText(in)).toUri();
      URI aliasedFile = new URI(file.toASCIIString() + "#" + Wire.readText(in));
      if ("file".equals(file.getScheme())) {
        localFiles.add(aliasedFile.toString().replace(",", "%2C"));
      } else {
        remoteFiles.add(aliasedFile);
      }
    }
    conf.setStrings("tmpfiles", localFiles.toArray(new String[0]));

    job = Job.getInstance(conf);
    remoteFiles.forEach(job::addCacheFile);
    job.setJar(Wire.readText(in));
    job.setInputFormatClass(PlannedInputFormat.class);
    job.setMapperClass(MapTask.class);
    job.setMapOutputKeyClass(BytesWritable.class);
    job.setMapOutputValueClass(BytesWritable.class);
    job.setPartitionerClass(MapTask.ChunkPartitioner.class);
    job.setReducerClass(ReduceTask.class);
    job.setOutputKeyClass(BytesWritable.class);
    job.setOutputValueClass(BytesWritable.class);
    job.setOutputFormatClass(StagedOutputFormat.class);
    FileOutputFormat.setOutputPath(job, new Path(Wire.readText(in)));
    cleanupDirectories = Wire.readTexts(in);
    PlannedInputFormat.maxBundleBytes = in.readLong();
    PlannedInputFormat.plannedSplits = new ArrayList<>();
    for (int remaining = in.readInt(); remaining > 0; remaining--) {
      PlannedInputFormat.plannedSplits.add(new Split(in));
    }
  }

  private void run(DataInputStream stdin) throws Exception {
    ShutdownHookManager.get()
        .addShutdownHook(this::cancelJob, FileSystem.SHUTDOWN_HOOK_PRIORITY + 1);
    Thread watcher = new Thread(() -> exitOnEndOfStream(stdin));
    watcher.setDaemon(true);
    watcher.start();

    long containerCount = Cluster.countContainers(job.getConfiguration());
    if (PlannedInputFormat.maxBundleBytes == 0) {
      PlannedInputFormat.computeBundleSize(containerCount);
    }
    FailureLog failureLog = new FailureLog(job);
    failureLog.createDirectory();
    submit();
    Monitor monitor = new Monitor(job);
    monitor.waitForCompletion();
    synchronized (this) {
      isRunning = false;
    }
    monitor.requireSuccess(failureLog);
    failureLog.deleteDirectory();
  }

  private synchronized void submit() throws Exception {
    if (isCancelled) {
      throw new Failure("the job was interrupted");
    }
    job.submit();
    isRunning = true;
    // Many clusters have no history server, and the client would block on connecting to it.
    job.getConfiguration().set("mapreduce.jobhistory.address", "");
  }

  private static void exitOnEndOfStream(DataInputStream stdin) {
    try {
      stdin.read();
    } catch (IOException e) {
      e.printStackTrace();
    }
    System.exit(1);
  }

  private synchronized void cancelJob() {
    isCancelled = true;
    if (!isRunning) {
      return;
    }
    try {
      job.killJob();
      cleanupDirectories.add(job.getConfiguration().get("mapreduce.job.dir"));
      for (String directory : cleanupDirectories) {
        new Path(directory).getFileSystem(job.getConfiguration()).delete(new Path(directory), true);
      }
    } catch (IOException e) {
      Monitor.printEvent("error", "cannot kill " + job.getJobID() + ": " + e.getMessage());
    }
  }
}
