//! An application that embeds `tests/regions/src/bin/embedded.rs`. Each of its cases has a process
//! to itself, since a fault or a kernel that never ends leaves a GPU's context of no use.

use std::{
    array,
    io::{self, Write},
    path::Path,
    time::Duration,
};

use gpu_rt_host::{
    Config, CpuModel, DeviceId, Edges, End, Error, Filter, Grid, HostCall, Image, Process, Result,
    Sampling,
};

pub fn run(case: &str, image: &Path, device: DeviceId, cpu: CpuModel) -> Result<()> {
    let (stdin, mut input) = io::pipe().unwrap();
    input.write_all(b"typed\n").unwrap();
    drop(input);
    let mut config = Config::inherit(["embedded", "an argument"])?;
    (config.env, config.stdio[0], config.cpu) =
        (vec![("OWN".into(), "1".into())], stdin.into(), cpu);
    config.timeout = Some(Duration::from_secs(if case == "spin" { 2 } else { 600 }));

    let mut process = Process::load(&Image::read(image)?, device, config)?;
    if case != "mistakes" {
        process.supply("SEED", &1000_u64)?;
    }
    let process = &mut process;
    match case {
        "kernels" => kernels(process),
        "variables" => variables(process),
        "calls" => calls(process),
        "textures" => textures(process),
        "surfaces" => surfaces(process),
        "mistakes" => mistakes(process),
        "panic" => {
            let (from, mut to) = (process.buffer(&[0_f32; 69])?, process.buffer(&[0_f32; 70])?);
            ends(process, |process| process.launch("scale", row(2, 64), (1_f32, &from, &mut to)))
        }
        "unbound" => ends(process, |process| process.launch("paint", Grid::SINGLE, ())),
        _ => {
            let how = ["exit", "fault", "spin"].iter().position(|&how| how == case).unwrap() as u32;
            ends(process, |process| process.launch("end", row(1, 3), (how,)))
        }
    }
}

fn row(blocks: u32, threads: u32) -> Grid {
    Grid::new([blocks, 1, 1], [threads, 1, 1]).unwrap()
}

fn ends(process: &mut Process, launch: impl FnOnce(&mut Process) -> Result<()>) -> Result<()> {
    let Err(Error::Ended(outcome)) = launch(process) else { panic!("the program goes on") };
    assert_eq!(process.finish(0)?, outcome);
    println!("{}", process.launch("count", Grid::SINGLE, ()).unwrap_err());
    Ok(())
}

fn kernels(process: &mut Process) -> Result<()> {
    for len in [0, 1, 257, 300_001] {
        let from: Vec<_> = (0..len).map(|index| index as f32).collect();
        let (on_device, mut to) = (process.buffer(&from)?, process.buffer(&vec![-1_f32; len])?);
        process.launch("scale", row(len as u32 / 256 + 1, 256), (0.5_f32, &on_device, &mut to))?;
        let expected = (0..len).map(|index| 0.5 * index as f32 * (index % 3 + 1) as f32);
        assert!(to.read()?.into_iter().eq(expected), "{len}");
    }
    let mut items = process.buffer(&array::from_fn::<_, 70, _>(|index| index as u32))?;
    process.launch_with_shared("reverse", row(1, 70), 280, (&mut items,))?;
    assert!(items.read()?.into_iter().eq((0..70).rev()));

    process.launch("greet", Grid::SINGLE, (*b"hello",))?;
    println!("between");
    assert_eq!(process.finish(3)?.end, End::Exit(3));
    Ok(())
}

fn variables(process: &mut Process) -> Result<()> {
    let tally = process.managed::<[u32; 3]>("TALLY")?;
    assert_eq!((tally.load(), process.read::<u32>("OFFSET")?), ([10; 3], 7));
    assert_eq!(process.read::<[f32; 3]>("WEIGHTS")?, [1.0, 2.0, 3.0]);
    process.launch("count", row(2, 50), ())?;
    assert_eq!((tally.load(), process.read::<u64>("LAUNCHES")?), ([44, 43, 43], 1107));

    tally.store(&[1, 2, 3]);
    process.write("OFFSET", &20_u32)?;
    process.write("LAUNCHES", &0_u64)?;
    process.supply("SEED", &300_u64)?;
    process.launch("count", row(1, 2), ())?;
    assert_eq!((tally.load(), process.read::<u64>("LAUNCHES")?), ([2, 3, 3], 320));

    process.write("WEIGHTS", &[4_f32, 5.0, 6.0][..])?;
    let (from, mut to) = (process.buffer(&[1_f32; 4])?, process.buffer(&[0_f32; 4])?);
    process.launch("scale", row(1, 4), (1_f32, &from, &mut to))?;
    assert_eq!(to.read()?, [4.0, 5.0, 6.0, 4.0]);
    Ok(())
}

fn calls(process: &mut Process) -> Result<()> {
    process.serve(HostCall::<[u32], u64>::new("sum"), |numbers| match numbers {
        [] => Err(io::Error::other("nothing to add")),
        _ => Ok(numbers.iter().copied().map(u64::from).sum()),
    })?;
    process.serve(HostCall::new("square"), |&number: &u32| Ok([u64::from(number).pow(2); 40]))?;
    let mut answers = process.buffer(&[0_u64; 200])?;
    process.launch("ask", row(2, 100), (&mut answers,))?;
    assert!(answers.read()?.into_iter().eq((0..200).map(|number| number * number)));

    process.write("LAUNCHES", &2_u64)?;
    assert_eq!(process.call_main()?, 2);
    process.serve(HostCall::<[u32], u64>::new("sum"), |_| panic!("in a handler"))?;
    process.write("LAUNCHES", &1_u64)?;
    assert_eq!(process.run()?.end, End::Exit(1));
    assert_eq!(process.read::<u64>("LAUNCHES")?, 2);
    Ok(())
}

fn textures(process: &mut Process) -> Result<()> {
    let ramp = process.array([4], &[0_f32, 8.0, 16.0, 32.0])?;
    let corners = [[0_u8, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 51]];
    let picture = process.array([2, 2], &corners)?;
    // Each texel has its own place, so a linear sample has the point, less half a texel.
    let places =
        array::from_fn::<_, 24, _>(|i| [(i % 2) as f32, (i / 2 % 3 + 10 * (i / 6)) as f32]);
    let field = process.array([2, 3, 4], &places)?;

    let mut check = |filter, edges, expected: &[([f32; 3], [f32; 7])]| {
        let clamped = Sampling { filter, edges: Edges::Clamp };
        process.bind_texture("RAMP", &ramp, clamped)?;
        process.bind_texture("FIELD", &field, clamped)?;
        process.bind_texture("PICTURE", &picture, Sampling { filter, edges })?;
        let (points, expected): (Vec<_>, Vec<_>) = expected.iter().copied().unzip();
        let (points, mut samples) = (process.buffer(&points)?, process.buffer(&expected)?);
        samples.write(&vec![[-1.0; 7]; expected.len()])?;
        process.launch("sample", row(1, 8), (&points, &mut samples))?;
        let samples = samples.read()?;
        let mut pairs = samples.as_flattened().iter().zip(expected.as_flattened());
        assert!(
            pairs.all(|(got, want)| (got - want).abs() < 0.01),
            "{filter:?} {edges:?} {samples:?}"
        );
        Ok(())
    };
    check(
        Filter::Nearest,
        Edges::Clamp,
        &[
            ([0.25, 0.75, 3.5], [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 30.0]),
            ([2.5, 1.0, -7.0], [16.0, 0.0, 0.0, 1.0, 0.2, 1.0, 1.0]),
            ([-1e9, 1e9, 1.0], [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 12.0]),
        ],
    )?;
    check(
        Filter::Linear,
        Edges::Clamp,
        &[
            ([0.5, 0.5, 1.0], [0.0, 0.25, 0.25, 0.25, 0.8, 0.0, 5.0]),
            ([1.25, 2.0, 2.75], [6.0, 0.0, 0.0, 1.0, 0.2, 0.75, 24.0]),
        ],
    )?;
    check(
        Filter::Nearest,
        Edges::Repeat,
        &[([1.25, -0.25, 0.0], [8.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0])],
    )?;
    check(
        Filter::Linear,
        Edges::Repeat,
        &[([1.0, 0.25, 0.0], [4.0, 0.5, 0.0, 0.0, 1.0, 0.5, 0.0])],
    )?;
    check(
        Filter::Nearest,
        Edges::Mirror,
        &[([1.25, -0.25, 0.0], [8.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0])],
    )
}

fn surfaces(process: &mut Process) -> Result<()> {
    let line = process.array([3], &[[1_u8, 2], [3, 4], [5, 6]])?;
    let canvas =
        process.array([3, 2], &array::from_fn::<_, 6, _>(|index| [50 + index as u32; 4]))?;
    let volume = process.array([3, 2, 2], &[0_i32; 12])?;
    process.write_array(&volume, &[1000; 12])?;
    process.bind_surface("LINE", &line)?;
    process.bind_surface("CANVAS", &canvas)?;
    process.bind_surface("VOLUME", &volume)?;
    process.launch("paint", Grid::new([1; 3], [3, 2, 2])?, ())?;

    assert_eq!(process.read_array(&line)?, [[2, 1], [4, 3], [6, 5]]);
    assert!(process.read_array(&canvas)?.into_iter().eq((0..6).map(|i| [i % 3, i / 3, 50 + i, 2])));
    let expected = (0..12).map(|i| -1000 - (100 * (i / 6) + 10 * (i / 3 % 2) + i % 3));
    assert!(process.read_array(&volume)?.into_iter().eq(expected));
    ends(process, |process| process.launch("paint", Grid::new([1; 3], [3, 2, 3])?, ()))
}

fn mistakes(process: &mut Process) -> Result<()> {
    let show = |result: Result<()>| println!("{}", result.unwrap_err());
    show(process.run().map(drop));
    show(process.supply("SEED", &1_u32));
    show(process.supply("OFFSET", &1_u32));
    process.supply("SEED", &1_u64)?;
    show(process.read::<u64>("OFFSET").map(drop));
    show(process.read::<u32>("offset").map(drop));
    show(process.write("WEIGHTS", &[1_f32; 2]));
    show(process.write("TALLY", &[1_u32; 3]));
    show(process.managed::<u32>("TALLY").map(drop));
    show(process.managed::<u32>("OFFSET").map(drop));

    let (floats, mut bytes) = (process.buffer(&[0_f32])?, process.buffer(&[0_u8; 4])?);
    show(process.launch("OFFSET", Grid::SINGLE, ()));
    show(process.launch("_start", Grid::SINGLE, ()));
    show(process.launch("scale", Grid::SINGLE, (1_f64, &floats, &floats)));
    show(process.launch("reverse", Grid::SINGLE, (&mut bytes,)));
    show(bytes.write(&[1]));

    let (ramp, square) = (process.array([1], &[0_f32])?, process.array([1, 1], &[0_f32])?);
    show(process.bind_texture("RAMP", &square, Sampling::default()));
    show(process.bind_texture("PICTURE", &square, Sampling::default()));
    show(process.bind_texture(
        "RAMP",
        &ramp,
        Sampling { edges: Edges::Repeat, ..Sampling::default() },
    ));
    show(process.bind_surface("RAMP", &ramp));
    show(process.array([2, 0], &[0_f32; 0]).map(drop));
    show(process.array([2, 2], &[0_f32; 3]).map(drop));
    show(process.launch_with_shared("count", Grid::SINGLE, 1 << 20, ()));
    // None of that has harmed the program.
    process.launch("count", Grid::SINGLE, ())
}
