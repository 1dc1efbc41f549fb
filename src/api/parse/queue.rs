//! A Queue's spec, checked and in engine types.

use super::{
    FieldError, IdleRule, duration, memory_warning, pool::ParsedPool, resource_name,
    selector::Selector, time_zone,
};
use crate::{
    api::{self, Quantities, QueueSpec, QueueState, limits::DEFAULT_WAVES_PER_NAMESPACE},
    engine::{
        self, Capacity, CapacitySpec, CapacityVector, DAY, Period, Seconds, Share, Span, Unit,
        parse_hours,
    },
};

const DEFAULT_HORIZON: Seconds = 90 * DAY;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParsedQueue {
    pub shares: CapacitySpec,
    pub nodes: Option<Selector>,
    pub namespaces: Option<Selector>,
    pub closed: bool,
    pub horizon: Seconds,
    pub max_waves: usize,
    pub max_priority: Option<i32>,
    pub default_duration: Option<Seconds>,
    pub max_duration: Option<Seconds>,
    pub idle: Option<IdleRule>,
    pub warning: Option<String>,
}

impl ParsedQueue {
    /// Only `capacity`, `maxCapacity` and `capacityWindows`.
    pub fn parse_capacity(spec: &QueueSpec) -> Result<CapacitySpec, FieldError> {
        let capacity = vector("spec.capacity", &spec.capacity)?;
        let maximum = vector("spec.maxCapacity", &spec.max_capacity)?;
        forbid("spec.maxCapacity", &maximum, is_weight, "is a weight, which a maximum cannot be")?;
        let windows = windows(spec)?;
        if spec.parent_name.is_none() {
            let problem = "is a weight, but a root has no siblings to be weighed against";
            forbid("spec.capacity", &capacity, is_weight, problem)?;
            for (index, (_, capacity)) in windows.iter().enumerate() {
                forbid(
                    &format!("spec.capacityWindows[{index}].capacity"),
                    capacity,
                    is_weight,
                    problem,
                )?;
            }
            if spec.node_selector.is_none() {
                let is_share = |capacity| matches!(capacity, Capacity::Percent(_));
                let problem = "is a share of nothing; give this root absolute quantities, a \
                               nodeSelector or a parentName";
                forbid("spec.capacity", &capacity, is_share, problem)?;
            }
        }
        Ok(CapacitySpec { capacity, maximum, windows, ..CapacitySpec::default() })
    }

    pub fn parse(spec: &QueueSpec) -> Result<Self, FieldError> {
        let capacity = Self::parse_capacity(spec)?;
        let (_, errors) = ParsedPool::parse(spec);
        if let Some(error) = errors.into_iter().next() {
            return Err(error);
        }
        let book_up_to = spec.book_up_to.map(|limit| match limit {
            api::BookUpTo::Guaranteed => engine::BookUpTo::Guaranteed,
            api::BookUpTo::Maximum => engine::BookUpTo::Maximum,
        });
        let sharing = spec.sharing.as_ref().map(sharing).transpose()?;
        let budget = spec.budget.as_ref().map(budget).transpose()?.map(Into::into);
        let optional = |field, text: &Option<String>| {
            text.as_ref().map(|text| duration(field, text)).transpose()
        };
        Ok(Self {
            shares: CapacitySpec { book_up_to, sharing, budget, ..capacity },
            nodes: Selector::parse("spec.nodeSelector", spec.node_selector.as_ref())?,
            namespaces: Selector::parse(
                "spec.namespaceSelector",
                spec.namespace_selector.as_ref(),
            )?,
            closed: spec.state == Some(QueueState::Closed),
            horizon: optional("spec.horizon", &spec.horizon)?.unwrap_or(DEFAULT_HORIZON),
            max_waves: spec
                .max_waves_per_namespace
                .map_or(Ok(DEFAULT_WAVES_PER_NAMESPACE), max_waves)?,
            max_priority: spec.max_priority,
            default_duration: optional("spec.defaultDuration", &spec.default_duration)?,
            max_duration: optional("spec.maxDuration", &spec.max_duration)?,
            idle: spec.idle.as_ref().map(|idle| IdleRule::parse("spec.idle", idle)).transpose()?,
            warning: memory_warning("spec.capacity", &spec.capacity)
                .or_else(|| memory_warning("spec.maxCapacity", &spec.max_capacity)),
        })
    }
}

fn max_waves(count: i32) -> Result<usize, FieldError> {
    let count = usize::try_from(count).ok().filter(|count| *count > 0);
    count.ok_or_else(|| FieldError::new("spec.maxWavesPerNamespace", "must be at least 1"))
}

fn vector(field: &str, quantities: &Quantities) -> Result<CapacityVector, FieldError> {
    let mut vector = CapacityVector::default();
    for (name, quantity) in quantities {
        let name = resource_name(field, name)?;
        let error =
            |problem: String| FieldError::quoting(format!("{field}.{name}"), &quantity.0, problem);
        let capacity =
            Capacity::parse(&quantity.0, Unit::of(&name)).map_err(|e| error(e.to_string()))?;
        match (&*name, capacity) {
            ("default", Capacity::Absolute(1..)) => {
                return Err(error(
                    "must be a share or 0, as resources differ in their units".into(),
                ));
            }
            ("default", _) => vector.default = Some(capacity),
            _ => drop(vector.named.insert(name, capacity)),
        }
    }
    Ok(vector)
}

const fn is_weight(capacity: Capacity) -> bool {
    matches!(capacity, Capacity::Weight(_))
}

fn forbid(
    field: &str,
    vector: &CapacityVector,
    wrong: impl Fn(Capacity) -> bool,
    problem: &str,
) -> Result<(), FieldError> {
    let named = vector.named.iter().map(|(name, capacity)| (&**name, *capacity));
    let mut all = named.chain(vector.default.map(|capacity| ("default", capacity)));
    match all.find(|(_, capacity)| wrong(*capacity)) {
        Some((name, _)) => Err(FieldError::new(format!("{field}.{name}"), problem)),
        None => Ok(()),
    }
}

fn windows(spec: &QueueSpec) -> Result<Vec<(Span, CapacityVector)>, FieldError> {
    let mut windows = Vec::<(Span, CapacityVector)>::new();
    for (index, window) in spec.capacity_windows.iter().enumerate() {
        let field = format!("spec.capacityWindows[{index}]");
        let span = Span::new(window.start.0, window.end.0);
        if span.is_empty() {
            return Err(FieldError::new(format!("{field}.end"), "must be after its start"));
        }
        if let Some(other) = windows.iter().position(|(other, _)| other.overlaps(span)) {
            return Err(FieldError::new(field, format!("overlaps spec.capacityWindows[{other}]")));
        }
        windows.push((span, vector(&format!("{field}.capacity"), &window.capacity)?));
    }
    Ok(windows)
}

fn sharing(sharing: &api::Sharing) -> Result<engine::Sharing, FieldError> {
    let percentage = |name: &str, text: &Option<String>| {
        let parse = |text: &String| match Capacity::parse(text, Unit::Devices) {
            Ok(Capacity::Percent(share)) if share <= Share::HUNDRED => Ok(share),
            _ => {
                let problem = "is not a percentage from 0% to 100%";
                Err(FieldError::quoting(format!("spec.sharing.{name}"), text, problem))
            }
        };
        text.as_ref().map(parse).transpose()
    };
    Ok(engine::Sharing {
        window: duration("spec.sharing.window", sharing.window.as_deref().unwrap_or("1d"))?,
        average: percentage("average", &sharing.average)?,
        peak: percentage("peak", &sharing.peak)?,
    })
}

fn budget(budget: &api::Budget) -> Result<engine::Budget, FieldError> {
    let limits = budget.hours.iter().map(|(name, hours)| {
        let name = resource_name("spec.budget.hours", name)?;
        match parse_hours(&name, &hours.0) {
            Ok(limit) => Ok((name, limit)),
            Err(problem) => {
                Err(FieldError::quoting(format!("spec.budget.hours.{name}"), &hours.0, problem))
            }
        }
    });
    Ok(engine::Budget {
        period: match budget.period {
            api::BudgetPeriod::Day => Period::Day,
            api::BudgetPeriod::Week => Period::Week,
            api::BudgetPeriod::Month => Period::Month,
        },
        zone: time_zone("spec.budget.timeZone", budget.time_zone.as_deref())?,
        limits: limits.collect::<Result<_, _>>()?,
    })
}
