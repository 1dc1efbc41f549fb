//! Real Hadoop daemons and a real KDC, on loopback, that last as long as their values.
//!
//! ```ignore
//! let site = Site::new("3.4.1").capacity_scheduler(xml);
//! let rm = site.start(&["resourcemanager"]).await;
//! ```

mod jvm;
mod kdc;
mod site;

use std::{
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering},
    },
};

pub use jvm::Jvm;
pub use kdc::{Kdc, REALM};
pub use site::{Site, capacity_xml};

/// What `hack/hadoop.sh` fetched.
pub fn fetched(path: &str) -> PathBuf {
    let dir = std::env::var_os("LAYCAN_HADOOP").expect("set LAYCAN_HADOOP=$(hack/hadoop.sh)");
    Path::new(&dir).join(path)
}

/// `java` from Java 8, with a release's jars on its classpath after `configuration`.
pub fn java(version: &str, configuration: &Path) -> Command {
    let jars = std::fs::read_to_string(fetched(&format!("{version}.classpath")));
    let jars = jars.unwrap_or_else(|_| panic!("run hack/hadoop.sh {version}"));
    let mut java = Command::new(fetched("tools/bin/java"));
    java.args(["-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none"])
        .env("JAVA_HOME", fetched("tools"))
        .env("CLASSPATH", format!("{}:{}", configuration.display(), jars.trim()));
    java
}

/// From below the ephemeral range, where no outgoing connection takes it while a JVM starts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(10_000..19_000).into());
    std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
}
