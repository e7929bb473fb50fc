//! Decides what memory a run needs, allocates it, and hands it over to the image.

use std::{iter, mem::offset_of, os::unix::ffi::OsStrExt};

use gpu_rt_abi::{
    HANDOVER_PREFIX, TLS_LAYOUT, VERSION,
    bulk::BulkConfig,
    call::ANSWER_SIZE,
    handover::{self, CONTEXT_SIZE, Handover, SLOT_SIZE, Signals, TlsLayout},
    heap::{CACHE_SIZE, HeapConfig, SHARD_SIZE},
    region::RegionConfig,
    ring,
};

use crate::{
    Config, Error, Grid, Image, Result,
    copier::Copier,
    device::{Device, Pinned, RegionRoom, WorkerRoom},
    server::{Heap, Mailboxes, Regions, Workers},
    stacks::Stacks,
};

const WORKER_STACK: u64 = 4 << 10;

/// The pinned memory for all mailboxes, and the most that one of them gets.
const MAILBOX_BUDGET: u64 = 4 << 20;
const LARGEST_MAILBOX: u64 = 256;

/// The freed memory that all threads together may keep, and the most threads that keep any.
const CACHE_BUDGET: u64 = 16 << 20;
const MOST_CACHES: u64 = 4096;
const LIKELY_WORKERS: u64 = 64;

/// The heap that each shard should have. A shard holds a slab of each class that it has used.
const HEAP_PER_SHARD: u64 = 64 << 20;

/// The parameters of the kernels, as device addresses.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub argc: u64,
    pub argv: u64,
    pub envp: u64,
    pub ret: u64,
}

/// The host's end of the channel.
pub struct Channel {
    pub abi_version: u32,
    pub handover: u64,
    pub ring: Pinned,
    pub signals: Pinned,
    pub mailboxes: Mailboxes,
    pub heap: Heap,
    pub workers: Workers,
    pub regions: Regions,
}

fn allocate(
    device: &mut dyn Device,
    size: u64,
    what: &'static str,
    help: &'static str,
) -> Result<u64> {
    device.allocate(size.max(1))?.ok_or(Error::NoMemory { what, size, help })
}

fn upload(copier: &Copier, address: u64, bytes: &[u8]) -> Result<()> {
    copier.upload(address, bytes).map_err(Error::io("cannot copy to the device"))
}

/// Puts the exit code, `argv` and `envp` on the device.
pub fn arguments(device: &mut dyn Device, copier: &Copier, config: &Config) -> Result<Arguments> {
    let variables: Vec<_> = config
        .env
        .iter()
        .map(|(name, value)| [name.as_os_str(), value].join("=".as_ref()))
        .collect();
    let lists = [&config.args, &variables];
    let strings = || lists.into_iter().flatten().map(|text| text.as_bytes());
    if strings().any(|text| text.contains(&0)) {
        return Err(Error::BadConfig(
            "an argument or an environment variable has a NUL byte".into(),
        ));
    }

    // The exit code, the two arrays with a null behind each, and then the strings.
    let table_size = 8 * (strings().count() as u64 + 3);
    let size = table_size + strings().map(|text| text.len() as u64 + 1).sum::<u64>();
    let base = allocate(device, size, "the arguments", "")?;
    let (mut table, mut texts) = (vec![0], Vec::new());
    for list in lists {
        for text in list {
            table.push(base + table_size + texts.len() as u64);
            texts.extend(text.as_bytes().iter().copied().chain(iter::once(0)));
        }
        table.push(0);
    }
    upload(copier, base, &[bytemuck::cast_slice::<u64, u8>(&table), &texts].concat())?;
    let argc = config.args.len() as u64;
    Ok(Arguments { argc, argv: base + 8, envp: base + 8 * (argc + 2), ret: base })
}

/// With a quarter of the slots free, a thread finds one in a few tries.
fn shared_slots(resident_threads: u64) -> u64 {
    (resident_threads + resident_threads / 3).next_power_of_two()
}

/// Allocates all that gpu-rt's runtime needs, and fills in its handover.
pub fn hand_over(
    device: &mut dyn Device,
    copier: &Copier,
    image: &Image,
    config: &Config,
    sizes: Stacks,
) -> Result<Channel> {
    let regions = Regions::prepare(device, copier, image)?;
    let room = if image.has_workers { device.prepare_workers()? } else { WorkerRoom::default() };
    let max_workers = room.workers;
    let capacity = device.capacity(config.grid, config.grid.threads_per_block() * CONTEXT_SIZE)?;
    let slot_count = config.grid.thread_count().min(1 + shared_slots(capacity.resident_threads));
    let all_slots = slot_count + max_workers;
    let region_slots =
        if regions.need_runtime() { shared_slots(regions.room.resident_threads) } else { 0 };

    let tls: TlsLayout = copier
        .fetch(device.symbol(TLS_LAYOUT)?)
        .map_err(Error::io("cannot copy from the device"))?;
    if !tls.align.is_power_of_two() || tls.align.max(tls.size) > u32::MAX.into() {
        return Err(Error::BadConfig(
            "the image's thread-local storage is damaged or above 4 GiB".into(),
        ));
    }
    // The odd cache line keeps the tops of neighbouring stacks out of each other's cache sets.
    let stride = |size: u64| (size + tls.size + 128).next_multiple_of(tls.align.max(128));
    let [main_stack_size, stack_size] = [sizes.main_variables, sizes.variables].map(stride);
    let call_stack_size = sizes.calls;
    let worker_stack_size = stride(WORKER_STACK);
    let fixed_size = main_stack_size + max_workers * worker_stack_size + tls.align;
    let size_of_stacks = |count| stack_size.saturating_mul(count);
    let region_stacks = size_of_stacks(slot_count - 1).saturating_add(fixed_size);
    let stacks = allocate(
        device,
        region_stacks.saturating_add(size_of_stacks(region_slots)),
        "the stacks",
        "\nhelp: lower `--stack-size`, or use a smaller grid",
    )?
    .next_multiple_of(tls.align);

    let mirror = allocate(device, ring::WORDS * 8, "the output ring", "")?;
    let heap = Heap::new(device, config.heap_size)?;
    let shard_count = capacity
        .processors
        .min(config.grid.block_count() + max_workers + region_slots)
        .min(heap.limit() / HEAP_PER_SHARD)
        .max(1);
    let cache_count = if slot_count <= MOST_CACHES { all_slots } else { 0 };
    // Few programs use all their workers, and their main thread needs its cache all the same.
    let likely_caches = cache_count.min(slot_count + LIKELY_WORKERS);
    let cache_budget = CACHE_BUDGET.min(heap.limit() / 16);

    let mut zeroed_size = 0;
    let sizes = [
        (all_slots + region_slots) * SLOT_SIZE,
        max_workers * 8,
        heap.max_pages.div_ceil(64) * 8,
        shard_count * SHARD_SIZE,
        cache_count * CACHE_SIZE,
    ];
    let offsets = sizes.map(|size| {
        let offset = zeroed_size;
        zeroed_size += size.next_multiple_of(256);
        offset
    });
    let zeroed = allocate(device, zeroed_size, "the runtime's records", "")?;
    upload(copier, zeroed, &vec![0; zeroed_size as usize])?;
    let [slots, thread_queue, page_map, shards, caches] = offsets.map(|offset| zeroed + offset);

    let mailbox_size =
        1 << (MAILBOX_BUDGET / all_slots).clamp(ANSWER_SIZE, LARGEST_MAILBOX).ilog2();
    let abi_version = image.abi_version.unwrap_or(VERSION);
    let channel = Channel {
        abi_version,
        handover: device.symbol(&format!("{HANDOVER_PREFIX}{abi_version}"))?,
        ring: device.allocate_pinned(ring::WORDS as usize * 8)?,
        signals: device.allocate_pinned(size_of::<Signals>())?,
        mailboxes: Mailboxes::new(device, all_slots, mailbox_size, region_slots)?,
        heap,
        workers: Workers::new(device.engine(), slot_count, room),
        regions,
    };
    let handover = handover::Config {
        ring: channel.ring.device_address(),
        mirror,
        signals: channel.signals.device_address(),
        mailboxes: channel.mailboxes.device_address(),
        mailbox_size,
        slots,
        slot_count,
        stacks,
        main_stack_size,
        stack_size,
        worker_stack_size,
        call_stack_size,
        max_workers,
        thread_queue,
        parallelism: capacity.parallelism,
        tick_nanoseconds: capacity.tick_nanoseconds,
        heap: HeapConfig {
            base: channel.heap.pages.base,
            max_pages: channel.heap.max_pages,
            records: channel.heap.records.base,
            page_map,
            shards,
            shard_count,
            caches,
            cache_bytes: cache_budget.checked_div(likely_caches * (CACHE_SIZE / 8)).unwrap_or(0),
        },
    };
    upload(copier, channel.handover, bytemuck::bytes_of(&handover))?;
    if let Some(host_panic) = channel.regions.host_panic() {
        let RegionRoom { ample_blocks, most_blocks, call_stack_cut, .. } = channel.regions.room;
        let stacks = stacks + region_stacks - tls.align;
        let regions = RegionConfig {
            slot_count: region_slots,
            stacks,
            ample_blocks,
            most_blocks,
            host_panic,
            call_stack_cut,
        };
        let place = channel.handover + offset_of!(Handover, regions) as u64;
        upload(copier, place, bytemuck::bytes_of(&regions))?;
    }
    if image.has_bulk {
        // Some processor must have room for good, and workers may take three quarters of each.
        let spare =
            if image.has_workers { capacity.processors / 8 } else { capacity.processors - 1 };
        let fits = config.grid == Grid::SINGLE || config.grid.block_count() <= spare;
        let least_move = channel.regions.room.least_move;
        let place = channel.handover + offset_of!(Handover, bulk) as u64;
        upload(
            copier,
            place,
            bytemuck::bytes_of(&BulkConfig { least_move, fits_beside_grid: fits.into() }),
        )?;
    }
    Ok(channel)
}
