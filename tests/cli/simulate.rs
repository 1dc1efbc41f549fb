//! `laycan simulate`: what it reads, what it refuses and how it exits.

use crate::support::{NOW, repository, simulate};

fn quickstart() -> String {
    let read = |name| {
        std::fs::read_to_string(repository(&format!("examples/quickstart/{name}.yaml"))).unwrap()
    };
    ["queues", "train", "waiter"].map(read).join("---\n")
}

#[test]
fn the_quickstart_shows_a_yes_and_a_no_on_any_date() {
    for now in [NOW, "2031-06-30T23:59:59+05:45"] {
        let outcome = simulate(quickstart(), now);
        assert_eq!(outcome.status("train")["phase"], "Active");
        assert_eq!(
            outcome.condition("sweep", "Admitted")["reason"],
            "Overcommit"
        );
        assert!(outcome.status("sweep")["earliestFit"].is_string());
    }
}
