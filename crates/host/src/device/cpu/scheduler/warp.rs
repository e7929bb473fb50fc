//! Decides which lanes of a warp run, and answers the operations that they do together.

use super::{Collective, Lane, Request, Schedule, SyncError, TimeSlice};

/// The fuel of a lane's turn.
const FUEL: i32 = 20_000;

/// What all warps of one host thread share.
pub struct Scheduler<P> {
    pub processor: P,
    pub schedule: Schedule,
    pub random: fastrand::Rng,
    /// The clock at the start of this round over the resident blocks.
    pub now: u64,
    /// Whether a lane has done more than wait in this round.
    pub worked: bool,
    /// When the first sleeping lane wakes.
    pub next_wake: u64,
}

#[derive(Clone, Copy)]
enum State {
    /// It can go on with this answer, at this time or later.
    Ready {
        answer: u64,
        at: u64,
    },
    Stopped(Request),
    AtBarrier,
    Finished,
}

impl State {
    #[inline]
    const fn ready(answer: u64) -> Self {
        Self::Ready { answer, at: 0 }
    }
}

pub struct Warp<L> {
    pub lanes: Vec<L>,
    states: Vec<State>,
}

#[inline]
fn members(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl<L: Lane> Warp<L> {
    pub fn new(lanes: Vec<L>) -> Self {
        Self { states: vec![State::ready(0); lanes.len()], lanes }
    }

    fn select(&self, wanted: impl Fn(usize, State) -> bool) -> u64 {
        self.states
            .iter()
            .enumerate()
            .fold(0, |mask, (lane, &state)| mask | u64::from(wanted(lane, state)) << lane)
    }

    fn live(&self) -> u64 {
        self.select(|_, state| !matches!(state, State::Finished))
    }

    /// Whether some lane can go on without any other doing so first.
    pub fn can_run(&self) -> bool {
        self.states.iter().any(|state| matches!(state, State::Ready { .. }))
    }

    /// Whether some lane can go on now. If not, `next_wake` covers those that are asleep.
    pub fn is_awake(&self, scheduler: &mut Scheduler<L::Processor>) -> bool {
        self.states.iter().any(|state| match *state {
            State::Ready { at, .. } if at > scheduler.now => {
                scheduler.next_wake = scheduler.next_wake.min(at);
                false
            }
            state => matches!(state, State::Ready { .. }),
        })
    }

    /// The lanes that have not finished, each with whether it is at the block's barrier.
    pub fn unfinished(&self) -> impl Iterator<Item = (&L, bool)> {
        members(self.live())
            .map(|lane| (&self.lanes[lane], matches!(self.states[lane], State::AtBarrier)))
    }

    /// Fails if a lane waits at a warp operation. Once no lane can run, that is a deadlock.
    pub fn check_no_pending_collective(&self) -> Result<(), L::Fault> {
        let stopped = self.select(|_, state| matches!(state, State::Stopped(_)));
        for lane in members(stopped) {
            if let Request::Collective { mask, .. } = self.request(lane) {
                let missing_lanes = mask & self.live() & !self.find_arrived(lane, mask, stopped);
                let error = SyncError::MissingLanes { mask, missing_lanes };
                return Err(self.lanes[lane].create_fault(error));
            }
        }
        Ok(())
    }

    pub fn pass_barrier(&mut self) {
        members(self.live()).for_each(|lane| self.states[lane] = State::ready(0));
    }

    /// Runs the lanes that are ready, and then readies those whose operation is complete.
    pub fn take_turn(&mut self, scheduler: &mut Scheduler<L::Processor>) -> Result<(), L::Fault> {
        let lockstep = scheduler.schedule == Schedule::Lockstep && self.lanes.len() > 1;
        let random = scheduler.schedule == Schedule::Random;
        let first = if random { scheduler.random.usize(..self.lanes.len()) } else { 0 };
        for lane in (first..self.lanes.len()).chain(0..first) {
            let State::Ready { answer, at } = self.states[lane] else { continue };
            if at > scheduler.now || (random && scheduler.random.u8(..4) == 0) {
                scheduler.next_wake = scheduler.next_wake.min(at);
                continue;
            }
            // Mostly a short turn, so that lanes overtake each other between any two atomics.
            let meeting_cost = match scheduler.schedule {
                Schedule::Lockstep if lockstep => FUEL + 1,
                Schedule::Random => FUEL / scheduler.random.i32(1..16) + 1,
                _ => 20,
            };
            let time_slice = TimeSlice { fuel: FUEL, meeting_cost };
            let request = self.lanes[lane].resume(&mut scheduler.processor, answer, time_slice)?;
            scheduler.worked |= !matches!(request, Request::Sleep { .. });
            self.states[lane] = match request {
                Request::Exit if lockstep => {
                    self.states.fill(State::Finished);
                    return Ok(());
                }
                Request::Exit | Request::Return => State::Finished,
                Request::Barrier => State::AtBarrier,
                Request::Yield => State::ready(0),
                _ => State::Stopped(request),
            };
        }

        let mut stopped = self.select(|_, state| matches!(state, State::Stopped(_)));
        if lockstep {
            // The wave is where its earliest lanes are, and the others wait for those to catch up.
            let earliest =
                members(stopped).min_by(|&a, &b| self.lanes[a].compare_position(&self.lanes[b]));
            stopped =
                earliest.filter(|_| !self.can_run()).map_or(0, |lane| self.beside(lane, stopped));
        }
        while let Some(lane) = members(stopped).next() {
            stopped &= !self.answer(lane, stopped, lockstep, scheduler)?;
        }
        Ok(())
    }

    /// Those of `candidates` that are at the same point as `lane`.
    fn beside(&self, lane: usize, candidates: u64) -> u64 {
        members(candidates)
            .filter(|&other| self.lanes[other].compare_position(&self.lanes[lane]).is_eq())
            .fold(0, |mask, other| mask | 1 << other)
    }

    fn request(&self, lane: usize) -> Request {
        let State::Stopped(request) = self.states[lane] else {
            unreachable!("only stopped lanes are answered")
        };
        request
    }

    /// Returns those of `stopped` that are at the warp operation of `lane`, with the same `mask`.
    fn find_arrived(&self, lane: usize, mask: u64, stopped: u64) -> u64 {
        let has_mask = |&member: &usize| matches!(self.request(member), Request::Collective { mask: own, .. } if own == mask);
        members(self.beside(lane, stopped & mask))
            .filter(has_mask)
            .fold(0, |arrived, member| arrived | 1 << member)
    }

    /// Answers `lane` and its companions among `stopped` if it can; returns the lanes it has seen to.
    fn answer(
        &mut self,
        lane: usize,
        stopped: u64,
        lockstep: bool,
        scheduler: &mut Scheduler<L::Processor>,
    ) -> Result<u64, L::Fault> {
        match self.request(lane) {
            Request::Sleep { nanoseconds } => {
                self.states[lane] = State::Ready { answer: 0, at: scheduler.now + nanoseconds };
                Ok(1 << lane)
            }
            Request::ActiveMask => {
                let mut group = self.beside(lane, stopped);
                if scheduler.schedule == Schedule::Random && scheduler.random.bool() {
                    group &= scheduler.random.u64(..) | 1 << lane;
                }
                members(group).for_each(|member| self.states[member] = State::ready(group));
                Ok(group)
            }
            Request::Collective { mask, .. } => {
                if mask & 1 << lane == 0 {
                    return Err(self.lanes[lane].create_fault(SyncError::MaskLacksOwnLane { mask }));
                }
                let arrived = self.find_arrived(lane, mask, stopped);
                let missing_lanes = mask & self.live() & !arrived;
                let is_doomed = |other: usize| self.lanes[other].is_on_noreturn_path();
                if missing_lanes == 0 || (lockstep && members(missing_lanes).all(is_doomed)) {
                    self.exchange(arrived);
                } else if lockstep {
                    let error = SyncError::MissingLanes { mask, missing_lanes };
                    return Err(self.lanes[lane].create_fault(error));
                }
                Ok(arrived)
            }
            _ => {
                self.states[lane] = State::ready(0);
                Ok(1 << lane)
            }
        }
    }

    fn get_collective(&self, lane: usize) -> (Collective, u64) {
        let Request::Collective { operation, value, .. } = self.request(lane) else {
            unreachable!("lane {lane} is not at a warp operation")
        };
        (operation, value)
    }

    /// Completes a warp operation at which all of `group` have arrived.
    fn exchange(&mut self, group: u64) {
        let mut values = [0; 64];
        members(group).for_each(|lane| values[lane] = self.get_collective(lane).1);
        let find_equal = |value: u64| {
            members(group)
                .filter(|&lane| values[lane] == value)
                .fold(0, |mask, lane| mask | 1 << lane)
        };
        let (mut uniform_response, mut last_match) = (None, (None, 0));
        for lane in members(group) {
            let (operation, value) = self.get_collective(lane);
            self.states[lane] = State::ready(match operation {
                Collective::Sync => 0,
                Collective::Ballot => {
                    *uniform_response.get_or_insert_with(|| group & !find_equal(0))
                }
                Collective::Reduce(combine) => *uniform_response.get_or_insert_with(|| {
                    members(group).map(|member| values[member]).reduce(combine).unwrap_or(value)
                }),
                Collective::Match if last_match.0 == Some(value) => last_match.1,
                Collective::Match => {
                    last_match = (Some(value), find_equal(value));
                    last_match.1
                }
                Collective::Shuffle { source_lane }
                    if source_lane < 64 && group >> source_lane & 1 != 0 =>
                {
                    values[source_lane as usize]
                }
                // A GPU gives an unpredictable value for a lane that takes no part.
                Collective::Shuffle { .. } => 0xdead_beef,
            });
        }
    }
}
