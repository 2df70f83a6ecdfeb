package bench;

import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** The tools {@code wordcount} and {@code sort} as a user of Hadoop would write them. */
public final class JavaJobs {
  /** Takes generic options, then the tool, its input and its output. */
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    String[] arguments = new GenericOptionsParser(conf, args).getRemainingArgs();
    Job job = Job.getInstance(conf, arguments[0]);
    job.setJarByClass(JavaJobs.class);
    job.setOutputKeyClass(Text.class);
    if (arguments[0].equals("wordcount")) {
      job.setMapperClass(Words.class);
      job.setCombinerClass(IntSumReducer.class);
      job.setReducerClass(IntSumReducer.class);
      job.setOutputValueClass(IntWritable.class);
    } else {
      job.setMapperClass(Lines.class);
      job.setOutputValueClass(NullWritable.class);
    }
    FileInputFormat.addInputPath(job, new Path(arguments[1]));
    FileOutputFormat.setOutputPath(job, new Path(arguments[2]));
    System.exit(job.waitForCompletion(true) ? 0 : 1);
  }

  static final class Words extends Mapper<Object, Text, Text, IntWritable> {
    private final Text word = new Text();
    private final IntWritable one = new IntWritable(1);

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      for (StringTokenizer words = new StringTokenizer(line.toString()); words.hasMoreTokens(); ) {
        word.set(words.nextToken());
        out.write(word, one);
      }
    }
  }

  static final class Lines extends Mapper<Object, Text, Text, NullWritable> {
    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      out.write(line, NullWritable.get());
    }
  }
}
