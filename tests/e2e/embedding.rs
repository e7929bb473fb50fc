//! The loader as a library, through the cases of [`application`](crate::application).

use gpu_rt_testing::Run;

use crate::{Device, cases};

cases![
    kernels_are_launched_by_name,
    variables_are_shared_with_the_host,
    an_application_has_its_own_calls_and_surroundings,
    textures_are_sampled,
    surfaces_are_read_and_written_within_bounds,
    a_mistake_names_its_entry,
    a_kernel_can_end_the_program,
    a_kernel_that_faults_or_spins_ends_it_too,
];

fn ended(status: i32) -> String {
    format!("the program has ended with status {status}\n")
}

fn kernels_are_launched_by_name(device: &Device) {
    let run = device.application("kernels").run();
    run.stdout("constructed\nhello 0\nbetween\ndestroyed\n").stderr("").succeeds();
}

fn variables_are_shared_with_the_host(device: &Device) {
    device.application("variables").run().stdout("constructed\n").stderr("").succeeds();
}

fn an_application_has_its_own_calls_and_surroundings(device: &Device) {
    let surroundings = r#"["embedded", "an argument"] [("OWN", "1")]"#;
    let failed = |why| format!("Err(\"the host call `sum` failed: {why}\")\n");
    let other_types = "the host call `sum` failed: the host's handler has other types\n".repeat(2);
    let refusals =
        format!("the host call `absent` failed: the host has no handler for it\n{other_types}");
    let expected = format!(
        "constructed\n{surroundings} Some(\"typed\")\n{}Ok(3)\nOk(4999950000)\n{refusals}\
         {surroundings} None\n{}{refusals}destroyed\n",
        failed("nothing to add"),
        failed("the host's handler panicked").repeat(3)
    );
    device.application("calls").run().stdout(&expected).stderr_has("in a handler").succeeds();
}

fn textures_are_sampled(device: &Device) {
    device.application("textures").run().stderr("").succeeds();
}

fn surfaces_are_read_and_written_within_bounds(device: &Device) {
    let run = device.application("surfaces").run();
    run.stderr_has("2] is outside a surface of [3, 2, 2]").succeeds();
    device.application("unbound").run().stderr_has("bound no array to this surface").succeeds();
}

fn a_mistake_names_its_entry(device: &Device) {
    device.application("mistakes").run().stdout(include_str!("mistakes.txt")).succeeds();
}

fn a_kernel_can_end_the_program(device: &Device) {
    let run = device.application("panic").run();
    run.stdout(&format!("constructed\n{}", ended(101)))
        .stderr_has("the len is 69 but the index is 69")
        .stderr_has("embedded.rs:")
        .succeeds();
    device
        .application("exit")
        .run()
        .stdout(&format!("constructed\ndestroyed\n{}", ended(9)))
        .succeeds();
}

fn a_kernel_that_faults_or_spins_ends_it_too(device: &Device) {
    for (case, status) in [("fault", 139), ("spin", 124)] {
        let run = device.application(case).run();
        run.succeeds().check(run.out().contains(&ended(status)), &ended(status));
    }
}
