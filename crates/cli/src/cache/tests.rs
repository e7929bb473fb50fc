use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::bail;

use super::*;

const MIB: u64 = 1 << 20;

/// A new cache, and its subfolder for sysroots.
fn cache() -> (TempDir, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let folder = place::open(root.path(), "sysroots").unwrap();
    (root, folder)
}

fn fill(entry: &Path) -> Result<()> {
    fs::create_dir(entry.join("lib"))?;
    Ok(fs::write(entry.join("lib/file"), vec![7; MIB as usize])?)
}

/// Whether the entry had to be made.
fn is_made(folder: &Path) -> bool {
    let mut is_made = false;
    let entry = get_or_make(folder, &key(0), |draft| {
        is_made = true;
        fill(draft)
    });
    assert!(fs::read(entry.unwrap().join("lib/file")).unwrap() == vec![7; MIB as usize]);
    is_made
}

fn set_age(path: &Path, hours: u64) {
    let time = SystemTime::now() - Duration::from_secs(hours * 3600);
    File::open(path).unwrap().set_modified(time).unwrap();
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_damaged_entry_is_made_again() {
    let (_root, folder) = cache();
    let entry = folder.join(key(0));
    let file = entry.join("lib/file");
    assert!(is_made(&folder) && !is_made(&folder));
    let damages: [&dyn Fn() -> std::io::Result<()>; 6] = [
        &|| fs::write(&file, vec![8; MIB as usize]),
        &|| fs::write(&file, ""),
        &|| fs::remove_file(&file),
        &|| fs::write(entry.join("lib/another"), ""),
        &|| fs::write(entry.join(SEAL), [0; 24]),
        &|| fs::remove_file(entry.join(SEAL)),
    ];
    for (index, damage) in damages.iter().enumerate() {
        damage().unwrap();
        assert!(is_made(&folder) && !is_made(&folder), "damage {index}");
    }
    assert_eq!(place::children(&folder).collect::<Vec<_>>(), [entry]);
}

#[test]
fn a_write_to_a_settled_entry_shows_though_its_size_and_date_stay() {
    let (_root, folder) = cache();
    let file = folder.join(key(0)).join("lib/file");
    assert!(is_made(&folder));
    set_age(&file, 1);
    thread::sleep(Duration::from_millis(2100));
    assert!(!is_made(&folder), "only the date has changed, as in a copy of the cache");

    let date = file.metadata().unwrap().modified().unwrap();
    fs::write(&file, vec![8; MIB as usize]).unwrap();
    File::open(&file).unwrap().set_modified(date).unwrap();
    thread::sleep(Duration::from_millis(2100));
    assert!(is_made(&folder));
}

#[test]
fn a_failure_leaves_nothing() {
    let (_root, folder) = cache();
    let failed = get_or_make(&folder, &key(0), |draft| fill(draft).and_then(|()| bail!("no")));
    assert!(failed.is_err() && place::children(&folder).count() == 0);
}

#[test]
fn of_many_that_want_an_entry_one_makes_it() {
    let (_root, folder) = cache();
    let makers = AtomicU32::new(0);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| makers.fetch_add(is_made(&folder).into(), Relaxed));
        }
    });
    assert_eq!(makers.into_inner(), 1);
}

#[test]
fn a_workspace_is_kept_only_after_work_that_has_succeeded() {
    let (_root, folder) = cache();
    let has_file = || with_workspace(&folder, &key(0), |entry| Ok(entry.join("lib/file").exists()));
    assert!(
        with_workspace::<()>(&folder, &key(0), |entry| fill(entry).and_then(|()| bail!("no")))
            .is_err()
    );
    assert!(!has_file().unwrap());
    with_workspace(&folder, &key(0), fill).unwrap();
    assert!(has_file().unwrap());
}

#[test]
fn the_least_recently_used_go_first_and_those_in_use_stay() {
    let (root, folder) = cache();
    let sealed = |number: u8, hours| {
        let entry = folder.join(key(number));
        let seal = make(&folder, &entry, fill).unwrap();
        set_age(&entry.join(SEAL), hours);
        (entry, seal)
    };
    let (in_use, _seal) = sealed(0, 9);
    let [used_again, old, young] = [(1, 8), (2, 7), (3, 5)].map(|(key, age)| sealed(key, age).0);
    drop(Seal::of_intact(&used_again).unwrap());
    let part = place::open(root.path(), "parts").unwrap().join(key(4) + ".o");
    let foreign = folder.join("notes");
    for (file, hours) in [(&part, 6), (&foreign, 99)] {
        fs::write(file, vec![0; MIB as usize]).unwrap();
        set_age(file, hours);
    }

    let order = [&old, &part, &young, &used_again];
    for gone in 0..=order.len() {
        bound::enforce(root.path(), (5 - gone as u64) * MIB + MIB / 2);
        assert_eq!(order.map(|path| path.exists()), [0, 1, 2, 3].map(|place| place >= gone));
    }
    bound::enforce(root.path(), 1);
    assert!(Seal::of_intact(&in_use).is_some() && foreign.exists());
}

#[test]
fn only_an_abandoned_draft_is_removed() {
    let (root, folder) = cache();
    let drafts = [(); 3].map(|()| draft_in(&folder).unwrap());
    let [fresh, busy, abandoned] = drafts.each_ref().map(TempDir::path);
    let _seal = Seal::create(busy).unwrap();
    drop(Seal::create(abandoned));
    set_age(busy, 1);
    set_age(abandoned, 1);
    bound::enforce(root.path(), 0);
    assert_eq!([fresh, busy, abandoned].map(Path::exists), [true, true, false]);
}

#[test]
fn files_that_come_without_a_seal_are_bounded_too() {
    let (root, folder) = cache();
    let file = folder.join(key(0));
    let survives = || {
        fs::write(&file, "text").unwrap();
        bound::enforce_now_and_then(root.path(), 1);
        file.exists()
    };
    assert!(!survives() && survives());
    set_age(&root.path().join(bound::STAMP), 1);
    assert!(!survives());
}

#[test]
fn loose_modes_are_closed_and_what_others_could_write_is_dropped() {
    let (root, folder) = cache();
    assert!(is_made(&folder));
    for (loose, is_dropped) in [(0o755, false), (0o775, true), (0o707, true)] {
        set_mode(root.path(), loose);
        set_mode(&folder, loose);
        place::open(root.path(), "sysroots").unwrap();
        assert_eq!((mode(root.path()), mode(&folder)), (0o700, 0o700));
        assert_eq!(is_made(&folder), is_dropped);
    }
}

#[test]
fn a_folder_with_other_uses_keeps_its_mode() {
    let (root, _) = cache();
    fs::write(root.path().join("notes"), "").unwrap();
    set_mode(root.path(), 0o755);
    assert_eq!(mode(&place::open(root.path(), "parts").unwrap()), 0o700);
    assert_eq!(mode(root.path()), 0o755);
    set_mode(root.path(), 0o777);
    let error = place::open(root.path(), "parts").unwrap_err();
    assert!(error.to_string().contains("other users can write"), "{error}");
}

#[test]
fn another_users_folder_is_refused() {
    let (root, _) = cache();
    // Only the superuser can give a folder away. For all others, the top one is not theirs.
    let is_given = std::os::unix::fs::chown(root.path(), Some(54321), None).is_ok();
    let error =
        place::open(if is_given { root.path() } else { "/".as_ref() }, "parts").unwrap_err();
    assert!(error.to_string().contains("belongs to another user"), "{error}");
}
