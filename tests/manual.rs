//! The README and the pages of `docs`: their programs and commands run, and their links lead somewhere.
//!
//! A `console` block runs here, and its lines without a `$` must be in the output. An `sh` block
//! needs a GPU, a cluster or an installation, or takes long; other tests cover what they can of those.

use std::{
    collections::HashSet,
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use gpu_rt_testing::{Run, cargo_gpu_rt, command, gpu_rt, gpu_rt_path, root, target_dir};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// The language and the text of each block of code.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: HashSet<String>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let markdown = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new())
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Text(more) | Event::Code(more) => text += &more,
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::Heading(_)) => {
                    text.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                    page.anchors.insert(text.to_lowercase().replace(' ', "-"));
                }
                _ => {}
            }
        }
        page
    }

    fn blocks_in(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(language, _)| language == wanted).map(|(_, text)| &**text)
    }
}

fn pages() -> Vec<Page> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = docs.filter(|path| path.extension() == Some("md".as_ref())).collect();
    paths.extend(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    paths.sort();
    paths.into_iter().map(Page::read).collect()
}

#[test]
fn each_link_leads_somewhere_and_the_readme_has_one_to_each_page() {
    let mut from_readme = HashSet::new();
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let is_there = target.exists()
                && (anchor.is_empty() || Page::read(target.clone()).anchors.contains(anchor));
            assert!(is_there, "`{link}` in {}", page.path.display());
            from_readme.extend(page.path.ends_with("README.md").then_some(target));
        }
    }
    for page in pages().iter().filter(|page| !page.path.ends_with("README.md")) {
        assert!(from_readme.contains(&page.path), "{}", page.path.display());
    }
}

#[test]
fn each_program_runs_on_the_cpu_device() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("src/bin")).unwrap();
    let dependency = serde_json::Value::from(root().to_str().unwrap());
    let manifest = format!(
        "[package]\nname = \"manual\"\nedition = \"2024\"\n\
         [dependencies]\ngpu-rt.path = {dependency}\n[workspace]\n"
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    fs::write(folder.join("input.txt"), "one\ntwo\n").unwrap();

    let mut names = Vec::new();
    for page in pages() {
        for (number, code) in page.blocks_in("rust").enumerate() {
            let name = format!("manual-{}-{number}", page.path.file_stem().unwrap().display());
            let whole = if code.contains("fn main") {
                code.into()
            } else {
                format!("fn main() {{\n{code}}}")
            };
            fs::write(folder.join("src/bin").join(&name).with_extension("rs"), whole).unwrap();
            names.push(name);
        }
    }
    assert!(names.len() >= 8, "{names:?}");
    let mut build = cargo_gpu_rt();
    build.args(["build", "--release", "--arch", "cpu", "--cpu-check", "--artifact-dir", "."]);
    build.env("CARGO_TARGET_DIR", target_dir()).current_dir(&folder).run().succeeds();
    for name in names {
        let mut run = gpu_rt();
        run.args(["run", "--timeout", "120", &format!("{name}.so")]).current_dir(&folder);
        run.run().succeeds();
    }
}

/// The commands are written for the root of a checkout, which they must not litter.
#[test]
fn each_console_session_runs() {
    const PRELUDE: &str = r#"cargo() { gpu-rt "$1" "$2" --manifest-path "$MANIFEST" "${@:3}"; }"#;
    let tools = [gpu_rt_path().parent().unwrap().to_owned()];
    let path =
        env::join_paths(tools.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let (path, mut count) = (path.unwrap(), 0);
    for session in pages().iter().flat_map(|page| page.blocks_in("console")) {
        let folder = tempfile::tempdir().unwrap();
        for name in ["examples", "README.md"] {
            symlink(root().join(name), folder.path().join(name)).unwrap();
        }
        let (commands, output): (Vec<_>, Vec<_>) =
            session.lines().partition(|line| line.starts_with("$ "));
        let script: Vec<_> =
            [PRELUDE].into_iter().chain(commands.iter().map(|line| &line[2..])).collect();
        let mut shell = command("bash");
        shell.args(["-ec", &script.join("\n")]).current_dir(&folder).env("PATH", &path);
        shell.env("MANIFEST", root().join("Cargo.toml")).env("CARGO_TARGET_DIR", target_dir());
        let printed = shell.run().succeeds().out();
        for line in output {
            assert!(
                printed.lines().any(|found| found == line),
                "no `{line}` from\n{session}\n{printed}"
            );
        }
        count += 1;
    }
    assert!(count >= 5);
}
