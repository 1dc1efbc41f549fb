//! Finding writes that undo each other, which break no promise but load the API server.

use std::collections::BTreeMap;

use crate::{
    promises::{TWO_LEADERS_FOR, Time},
    store::Key,
};

const MOST_IN_A_SECOND: u32 = 15;
/// Of a Reservation. What a Queue's pods use may really change all the time.
const MOST_SECONDS_IN_A_ROW: Time = 15;

#[derive(Default)]
pub struct Rewrites {
    runs: BTreeMap<Key, Run>,
    /// After the Lease is deleted, two replicas may lead until then.
    two_leaders_until: Time,
}

/// Consecutive seconds in which an object was written.
struct Run {
    first: Time,
    last: Time,
    writes_in_last: u32,
}

impl Rewrites {
    /// Counts a revision.
    pub fn are_endless(&mut self, key: &Key, deleted: bool, now: Time) -> bool {
        if *key == Key::lease() {
            if deleted {
                self.two_leaders_until = now + TWO_LEADERS_FOR;
            }
            return false;
        }
        if now <= self.two_leaders_until {
            return false;
        }
        let new = || Run { first: now, last: now, writes_in_last: 0 };
        let run = self.runs.entry(key.clone()).or_insert_with(new);
        if now > run.last + 1 {
            *run = new();
        } else if now > run.last {
            (run.last, run.writes_in_last) = (now, 0);
        }
        run.writes_in_last += 1;
        run.writes_in_last > MOST_IN_A_SECOND
            || (key.plural == "reservations" && now - run.first >= MOST_SECONDS_IN_A_ROW)
    }
}

#[test]
fn many_writes_in_a_second_or_some_in_every_second_are_endless() {
    let key = Key { plural: "reservations".into(), ..Key::default() };
    let first_found = |step: Time| {
        let mut rewrites = Rewrites::default();
        (0..100).find(|index| rewrites.are_endless(&key, false, 1 + index * step))
    };
    assert_eq!([0, 1, 2].map(first_found), [Some(15), Some(15), None]);
}
