//! Following the few objects of a kind as one value, and doing something for each value that it takes.

use std::{collections::BTreeMap, convert::Infallible, future::pending};

use kube::{
    Api, Client, ResourceExt,
    core::{ApiResource, DynamicObject},
};
use tokio::{select, sync::watch};

use crate::{
    api::Lenient,
    controller::client::{Watch, WatchHealth, name},
    planner::WatchEvent,
};

/// Runs `task` on the objects, by name and as `read` has them, once they are listed. Whenever that
/// changes, it is dropped and run again.
pub(super) async fn with_latest<T: Clone + PartialEq, Task: Future<Output = Infallible>>(
    client: &Client,
    health: &WatchHealth,
    resource: &ApiResource,
    read: impl Fn(&DynamicObject) -> Option<T>,
    task: impl Fn(BTreeMap<String, T>) -> Task,
) -> Infallible {
    let (latest, mut changes) = watch::channel(None);
    let (mut objects, mut is_listed) = (BTreeMap::new(), false);
    let report = |event: WatchEvent<DynamicObject, String>| {
        match event {
            WatchEvent::Applied(object) => match read(&object) {
                Some(value) => drop(objects.insert(object.name_any(), value)),
                None => drop(objects.remove(&object.name_any())),
            },
            WatchEvent::Deleted(name) => drop(objects.remove(&name)),
            WatchEvent::Listed(names) => {
                objects.retain(|name, _| names.contains(name));
                is_listed = true;
            }
        }
        if is_listed && latest.borrow().as_ref() != Some(&objects) {
            latest.send_replace(Some(objects.clone()));
        }
    };
    let tasks = async {
        loop {
            let objects = changes.borrow_and_update().clone();
            let run = async {
                match objects {
                    Some(objects) => task(objects).await,
                    None => pending().await,
                }
            };
            select! {
                biased;
                Ok(()) = changes.changed() => {}
                never = run => return never,
            }
        }
    };
    let api = Api::<Lenient<DynamicObject>>::all_with(client.clone(), resource);
    let watch = Watch::of_type(api, resource, name).optional().with_health(health);
    select! {
        biased;
        never = watch.run(report) => never,
        never = tasks => never,
    }
}
