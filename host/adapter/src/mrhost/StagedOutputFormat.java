package mrhost;

import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.OutputFormat;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.mapreduce.security.TokenCache;

/** Commits one attempt of each task into the directory that mrhost staged. It writes no records. */
public final class StagedOutputFormat extends OutputFormat<BytesWritable, BytesWritable> {
  @Override
  public void checkOutputSpecs(JobContext job) throws IOException {
    Path[] directory = {FileOutputFormat.getOutputPath(job)};
    TokenCache.obtainTokensForNamenodes(job.getCredentials(), directory, job.getConfiguration());
  }

  @Override
  public OutputCommitter getOutputCommitter(TaskAttemptContext context) throws IOException {
    return new FileOutputCommitter(FileOutputFormat.getOutputPath(context), context);
  }

  @Override
  public RecordWriter<BytesWritable, BytesWritable> getRecordWriter(TaskAttemptContext context) {
    return new NullOutputFormat<BytesWritable, BytesWritable>().getRecordWriter(context);
  }
}
