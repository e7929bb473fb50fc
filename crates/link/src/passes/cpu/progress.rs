//! Lets the simulator see how far each lane has come, and take the processor from it.
//!
//! A point is a place where lanes may meet: an atomic or volatile access, a warp operation, or a
//! call that may lead to one. Points are numbered in [lockstep order](super::order), and each open
//! call notes the last that it has reached. The lanes whose notes are least are those that an AMD
//! wave would run next. Each loop also spends fuel, so no lane can keep the others from running.

use std::collections::HashSet;

use gpu_rt_abi::cpu::DEAD_END;
use gpu_rt_parts::digest;

use super::order::{self, Step};
use crate::{
    Result,
    llvm::{Builder, Module, Value},
    passes::call_graph::{self, Node},
};

pub fn run<'c>(module: &Module<'c>, functions: &[Value<'c>]) -> Result<()> {
    let [enter, leave, spend] =
        ["enter", "leave", "spend"].map(|name| module.hook(&format!("__gpu_rt_cpu_{name}")));
    let (enter, leave, spend) = (enter?, leave?, spend?);
    let meeting = |yes: bool| [module.context.int(1).constant(yes.into())];

    let has_point = |function: &&Value<'c>| {
        function
            .instructions()
            .into_iter()
            .any(|each| is_shared_access(each) || each.is_indirect_call())
    };
    let direct =
        functions.iter().filter(has_point).map(|&function| Node::Function(function)).collect();
    let with_points: HashSet<_> = call_graph::callers(&call_graph::build(module), direct);
    let is_point = |each: &Value<'c>| {
        is_shared_access(*each)
            || each.is_indirect_call()
            || each.callee().is_some_and(|callee| with_points.contains(&callee))
    };

    let mut numbers = Numbers::default();
    for &function in functions {
        let steps = order::of(function);
        let points_of = |step: &Step<'c>| match step {
            Step::Block(block) => block.instructions().into_iter().filter(is_point).collect(),
            Step::Repeat { .. } => Vec::new(),
        };
        let points: Vec<Vec<_>> = steps.iter().map(points_of).collect();
        let place = with_points
            .contains(&function)
            .then(|| Builder::before(function.start()).call(enter, &[]));
        let most = points.iter().map(Vec::len).sum::<usize>() + steps.len();
        let mut count = numbers.take(&function.rust_name(), most as u64);
        let dead_ends = order::dead_ends(function);
        let mut note = |builder: &Builder<'c>, block| {
            count += 1;
            let mark = if dead_ends.contains(&block) { DEAD_END } else { 0 };
            place.inspect(|&place| {
                builder
                    .store_volatile(module.context.int(32).constant(count | u64::from(mark)), place)
            });
        };

        for (index, step) in steps.iter().enumerate() {
            for &point in &points[index] {
                let builder = Builder::before(point);
                note(&builder, point.block());
                if is_shared_access(point) {
                    builder.call(spend, &meeting(true));
                }
            }
            // A lane that starts the next round waits for those that are still in this one, so the
            // header's point is numbered as the loop's last.
            if let &Step::Repeat { header, len } = step {
                let builder = Builder::before(header.start());
                let meets = points[index - len..index].iter().any(|points| !points.is_empty());
                if meets {
                    note(&builder, header);
                }
                builder.call(spend, &meeting(meets));
            }
        }
        for end in function.returns() {
            place.inspect(|&place| _ = Builder::before(end).call(leave, &[place]));
        }
    }
    Ok(())
}

/// Deals out ranges of numbers that do not overlap. Each starts where its function's name says, if
/// it can, so that one function's points do not renumber another's.
#[derive(Default)]
struct Numbers {
    taken: HashSet<u64>,
}

impl Numbers {
    const GROUP: u64 = 64;

    /// The number before a range of `count`.
    fn take(&mut self, name: &str, count: u64) -> u64 {
        let len = count / Self::GROUP + 1;
        let starts = (0_u32..).map(|attempt| {
            digest((name, attempt)) as u64 % (u64::from(DEAD_END) / Self::GROUP - len)
        });
        let mut ranges = starts.map(|start| start..start + len);
        let free = ranges.find(|range| range.clone().all(|group| !self.taken.contains(&group)));
        let free = free.expect("there is no end of attempts");
        self.taken.extend(free.clone());
        free.start * Self::GROUP
    }
}

fn is_shared_access(instruction: Value<'_>) -> bool {
    instruction.access().is_some() && (instruction.is_atomic() || instruction.is_volatile())
}
