//! What an earlier release stored is read whole, and none of it is rewritten.

use serde_json::Value;

use crate::support::{NOW, Simulated, repository, simulate};

/// Each file is what that release's `simulate -o json` printed at [`NOW`], and the Nodes.
#[test]
fn the_statuses_of_each_release_stand_as_they_are() {
    let mut compared = 0;
    for file in std::fs::read_dir(repository("tests/cli/stored")).unwrap() {
        let text = std::fs::read(file.unwrap().path()).unwrap();
        let stored = Simulated(serde_json::from_slice(&text).unwrap());
        // A little later, so that a status which is made anew shows in its times.
        let read = simulate(&text, &NOW.replace("00Z", "01Z"));
        let objects = stored.0["items"].as_array().unwrap().iter();
        for object in objects.filter(|object: &&Value| object["kind"] != "Node") {
            let name = object["metadata"]["name"].as_str().unwrap();
            assert_eq!(read.status(name), stored.status(name), "{name}");
            compared += 1;
        }
    }
    assert!(compared >= 9);
}
