package mrhost;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BlockLocation;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.security.TokenCache;

/** Gives Hadoop the splits that mrhost has planned. It reads no records. */
public final class PlannedInputFormat extends InputFormat<NullWritable, NullWritable> {
  /** Set by the client, because Hadoop creates its own instance of this class. */
  static List<Split> plannedSplits;

  /** The maximum input of a container with several splits. Also set by the client. */
  static long maxBundleBytes;

  /** Opening a split takes about as long as mapping this many bytes. */
  private static final long MIN_SPLIT_COST = 1 << 20;

  private static final long BUNDLE_BYTES_LIMIT = 1 << 30;

  /** With fewer tasks for each container, slow mappers would leave much of a cluster idle. */
  private static final int WAVE_COUNT = 4;

  /** The hosts that Hadoop reports for a file without locality. */
  private static final String[] NO_LOCALITY = {"localhost"};

  private String locatedFile;

  /** The hosts of the blocks of {@code locatedFile}, by offset. */
  private final TreeMap<Long, String[]> blockHosts = new TreeMap<>();

  /** Starting a JVM takes longer than mapping most splits, so there should be few bundles. */
  static void computeBundleSize(long containerCount) {
    long totalCost = plannedSplits.stream().mapToLong(PlannedInputFormat::estimateCost).sum();
    maxBundleBytes = Math.min(BUNDLE_BYTES_LIMIT, totalCost / containerCount / WAVE_COUNT);
  }

  private static long estimateCost(Split split) {
    return Math.max(split.length, MIN_SPLIT_COST);
  }

  /** Bundles splits that are stored on one host. */
  @Override
  public List<InputSplit> getSplits(JobContext job) throws IOException {
    Configuration conf = job.getConfiguration();
    Path[] files = plannedSplits.stream().map(Split::getPath).distinct().toArray(Path[]::new);
    TokenCache.obtainTokensForNamenodes(job.getCredentials(), files, conf);

    List<InputSplit> bundles = new ArrayList<>();
    Map<String, Bundle> openBundles = new HashMap<>();
    Map<String, Long> remainingCapacity = new HashMap<>();
    for (Split split : plannedSplits) {
      String[] hosts = getHosts(split, conf);
      long cost = estimateCost(split);
      String chosenHost = hosts[0];
      for (String host : hosts) {
        chosenHost = remainingCapacity.getOrDefault(host, 0L) >= cost ? host : chosenHost;
      }
      if (remainingCapacity.getOrDefault(chosenHost, 0L) < cost) {
        Bundle bundle = new Bundle();
        bundle.hosts = hosts;
        bundles.add(bundle);
        openBundles.put(chosenHost, bundle);
        remainingCapacity.put(chosenHost, maxBundleBytes);
      } else {
        openBundles.get(chosenHost).hosts = new String[] {chosenHost};
      }
      openBundles.get(chosenHost).splits.add(split);
      remainingCapacity.merge(chosenHost, -cost, Long::sum);
    }
    return bundles;
  }

  /** Returns the hosts of the block at the split's midpoint. The array is never empty. */
  private String[] getHosts(Split split, Configuration conf) throws IOException {
    if (!split.file.equals(locatedFile)) {
      locatedFile = split.file;
      blockHosts.clear();
      Path path = split.getPath();
      if (!"file".equals(path.toUri().getScheme())) {
        FileSystem fileSystem = path.getFileSystem(conf);
        for (BlockLocation block : fileSystem.getFileBlockLocations(path, 0, Long.MAX_VALUE)) {
          blockHosts.put(block.getOffset(), block.getHosts());
        }
      }
    }
    Map.Entry<Long, String[]> block = blockHosts.floorEntry(split.start + split.length / 2);
    return block == null || block.getValue().length == 0 ? NO_LOCALITY : block.getValue();
  }

  @Override
  public RecordReader<NullWritable, NullWritable> createRecordReader(
      InputSplit split, TaskAttemptContext context) {
    Bundle bundle = (Bundle) split;
    long length = Math.max(bundle.getLength(), 1);
    return new RecordReader<NullWritable, NullWritable>() {
      @Override
      public float getProgress() {
        return Math.min(1, (float) bundle.bytesRead / length);
      }

      @Override
      public void initialize(InputSplit split, TaskAttemptContext context) {}

      @Override
      public boolean nextKeyValue() {
        return false;
      }

      @Override
      public NullWritable getCurrentKey() {
        return NullWritable.get();
      }

      @Override
      public NullWritable getCurrentValue() {
        return NullWritable.get();
      }

      @Override
      public void close() {}
    };
  }
}
