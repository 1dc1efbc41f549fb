//! The flags that say what to book.

use crate::api::{input::simple_request::SimpleRequest, reason::RefusalReason};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Request")]
pub(crate) struct RequestArgs {
    /// The queue to book in; `laycan queues` lists them
    #[arg(short, long, value_name = "NAME")]
    pub queue: String,

    /// How many GPUs in all, of the kind that the queue has
    #[arg(long, value_name = "COUNT")]
    gpus: Option<u32>,

    /// How many CPUs in all
    #[arg(long, value_name = "AMOUNT")]
    cpu: Option<String>,

    /// How much memory in all, like 512Gi
    #[arg(long, value_name = "AMOUNT")]
    memory: Option<String>,

    /// How much of any other resource in all
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',')]
    resource: Vec<String>,

    /// How many equal pods share it [default: the fewest that have at most 8 GPUs each]
    #[arg(long, value_name = "COUNT")]
    pods: Option<u32>,

    /// For how long, like 12h or 3d
    #[arg(long = "for", value_name = "DURATION")]
    duration: String,

    /// Start exactly then: +2h, 18:00, "tomorrow 18:00", "monday 08:00", "2027-01-09 18:00" or RFC 3339
    #[arg(long, visible_alias = "start", value_name = "TIME", conflicts_with_all = ["after", "by", "latest"])]
    at: Option<String>,

    /// Start no sooner than this
    #[arg(long, visible_alias = "earliest-start", value_name = "TIME")]
    after: Option<String>,

    /// Finish by then
    #[arg(long, visible_alias = "deadline", value_name = "TIME")]
    by: Option<String>,

    /// Take the last time that fits, rather than the first
    #[arg(long, requires = "by")]
    latest: bool,

    /// Higher goes first on the waitlist
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    priority: Option<i32>,
}

impl RequestArgs {
    pub fn to_request(&self) -> SimpleRequest {
        let Self {
            queue,
            gpus,
            cpu,
            memory,
            resource,
            pods,
            duration,
            at,
            after,
            by,
            latest,
            priority,
        } = self.clone();
        SimpleRequest {
            queue,
            gpus,
            cpu,
            memory,
            resource,
            pods,
            duration,
            at,
            after,
            by,
            latest,
            priority,
        }
    }

    /// A flag that might turn a no for `reason` into a yes.
    pub fn advice(&self, reason: &str) -> Option<&'static str> {
        if reason.parse() == Ok(RefusalReason::NoNodeFits) && self.pods.is_none() {
            return Some("To spread it over more and smaller pods, pass --pods.");
        }
        None
    }
}
