This is not XML. tests/run points HADOOP_CONF_DIR here, so that a test which reads it fails.
