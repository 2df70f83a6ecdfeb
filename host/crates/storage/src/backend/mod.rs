//! The implementations of [`FileSystem`](crate::FileSystem).

#[cfg(feature = "hdfs")]
pub(crate) mod hdfs;
pub(crate) mod local;
#[cfg(test)]
pub(crate) mod memory;
