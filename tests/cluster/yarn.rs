//! Queries and controls the test cluster.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;

/// The directory in which `with-cluster` stores configuration, data and logs.
pub fn get_cluster_directory() -> PathBuf {
    env::var_os("CLUSTER_DIR").expect("these tests run under tests/cluster/with-cluster").into()
}

/// Runs one of the cluster's commands, and returns its stdout.
#[track_caller]
pub fn run_command(program: &str, arguments: &[&str]) -> String {
    get_cluster_directory();
    let output = Command::new(program).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Sends a GET request for `path` to the ResourceManager's REST API.
pub fn query_resource_manager(path: &str) -> Value {
    let url = format!("http://localhost:8088/ws/v1/cluster/{path}");
    let arguments = ["--silent", "--noproxy", "*", "--header", "Accept: application/json", &url];
    serde_json::from_str(&run_command("curl", &arguments)).unwrap()
}

/// The latest application whose job has this name.
pub fn get_application(name: &str) -> Value {
    let response = query_resource_manager("apps");
    let applications =
        response["apps"]["app"].as_array().unwrap().iter().filter(|app| app["name"] == name);
    applications.max_by_key(|app| app["id"].as_str()).unwrap().clone()
}

/// Waits until the latest application whose job has this name has ended.
pub fn wait_for_final_status(name: &str) -> Value {
    wait_until("the application ends", || {
        Some(get_application(name)["finalStatus"].take()).filter(|status| status != "UNDEFINED")
    })
}

/// Waits until `poll` returns `Some`. The timeout only prevents a broken test from hanging.
#[track_caller]
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start_time = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(
            start_time.elapsed() < Duration::from_secs(500),
            "timed out waiting until {description}"
        );
        thread::sleep(Duration::from_millis(100));
    }
}
