<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Java side of the YARN runner. The host embeds adapter.jar, so that building it needs no Java.
  After a change, run ./build.
-->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>mrhost</groupId>
  <artifactId>adapter</artifactId>
  <version>0</version>

  <properties>
    <!-- The oldest Hadoop and Java that it must run on. -->
    <hadoop.version>3.1.3</hadoop.version>
    <maven.compiler.release>8</maven.compiler.release>
    <project.build.outputTimestamp>2020-01-01T00:00:00Z</project.build.outputTimestamp>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-api</artifactId>
      <version>${hadoop.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-runtime</artifactId>
      <version>${hadoop.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>src</sourceDirectory>
    <!-- Compiled only for the compiler's warnings. -->
    <testSourceDirectory>../../tests/cluster/bench</testSourceDirectory>
    <directory>../../target/adapter</directory>
    <finalName>adapter</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
        <configuration>
          <compilerArgument>-Xlint:all,-classfile,-options</compilerArgument>
          <failOnWarning>true</failOnWarning>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.5.1</version>
        <configuration>
          <forceCreation>true</forceCreation>
          <archive>
            <addMavenDescriptor>false</addMavenDescriptor>
            <!-- Compressed bytes would depend on the machine's zlib. -->
            <compress>false</compress>
            <manifest>
              <addDefaultEntries>false</addDefaultEntries>
              <mainClass>mrhost.Client</mainClass>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <dependencies>
          <dependency>
            <groupId>com.puppycrawl.tools</groupId>
            <artifactId>checkstyle</artifactId>
            <version>14.6.0</version>
          </dependency>
        </dependencies>
        <configuration>
          <configLocation>google_checks.xml</configLocation>
          <violationSeverity>warning</violationSeverity>
          <sourceDirectories>src,../../tests/cluster/bench</sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
