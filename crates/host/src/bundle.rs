//! Bundles: one program's images for several architectures, in one file.
//!
//! `docs/targets.md` has the format, which every later release must still open.

use std::{borrow::Cow, fs::File, io::Read, ops::Range, path::Path};

use xxhash_rust::xxh3::xxh3_64;

use crate::{Choice, DeviceId, Error, Image, Needs, Result, choose};

const VERSION: u32 = 1;

/// The magic, the version, the number of images and the bundle's size.
const HEADER_SIZE: usize = 24;
const NAME_SIZE: usize = 24;
const CHECKSUM_SIZE: usize = 8;

const MAX_IMAGES: u32 = 256;
const MAX_SIZE: u64 = 4 << 30;

/// What is wrong with a bundle, to follow its name in a sentence.
type Checked<T> = std::result::Result<T, String>;

/// One program's images for several architectures, as `cargo gpu-rt build --arch LIST` makes them.
///
/// An application can carry one inside itself:
///
/// ```no_run
/// use gpu_rt_host::{Bundle, Config, Process};
///
/// # macro_rules! include_bytes { ($file:literal) => { b"" } }
/// let bundle = Bundle::new("hello".into(), &include_bytes!("hello.gpu")[..])?;
/// let choice = bundle.choose(None)?;
/// let outcome = Process::load(&choice.image, choice.device, Config::inherit(["hello"])?)?.run()?;
/// # Ok::<(), gpu_rt_host::Error>(())
/// ```
///
/// The checksum finds damage, and says nothing of who made the bundle. Its program can do all that
/// the application can.
pub struct Bundle<'a> {
    name: String,
    bytes: Cow<'a, [u8]>,
    images: Vec<(String, Range<usize>)>,
}

impl<'a> Bundle<'a> {
    /// The first bytes of every bundle.
    pub const MAGIC: [u8; 8] = *b"\x89GPU-RT\n";

    /// Reads and checks the bundle in a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        let (metadata, file) = opened.map_err(Error::io(format!("cannot read `{name}`")))?;
        Self::from_reader(name, file, metadata.is_file().then_some(metadata.len()))
    }

    /// Reads and checks the bundle that is all the rest of `reader`. Messages call it `name`.
    ///
    /// No more is read than the header asks for. If the `size` of the rest is known and differs from
    /// that, only the header is read.
    pub fn from_reader(name: String, mut reader: impl Read, size: Option<u64>) -> Result<Self> {
        let mut read = |bytes: &mut Vec<u8>, limit: u64| {
            let read = reader.by_ref().take(limit).read_to_end(bytes);
            read.map_err(Error::io(format!("cannot read `{name}`")))
        };
        let mut bytes = Vec::new();
        read(&mut bytes, HEADER_SIZE as u64)?;
        let header = Header::parse(&bytes, size).map_err(|problem| bad(&name, problem))?;
        // One byte more shows whether anything follows.
        read(&mut bytes, header.size + 1 - HEADER_SIZE as u64)?;
        Self::new(name, bytes)
    }

    /// Checks a bundle in memory, which is not copied. Messages call it `name`.
    pub fn new(name: String, bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        let images = index(&bytes).map_err(|problem| bad(&name, problem))?;
        Ok(Self { name, bytes, images })
    }

    /// Makes a bundle of images, each with the name of its architecture, such as `sm_90`.
    pub fn pack(name: String, images: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Self> {
        let mut entries = Vec::new();
        for (arch, image) in images {
            let (arch, image) = (arch.as_ref(), image.as_ref());
            if !is_name(arch) {
                return Err(bad(&name, format!("cannot hold an image that is called {arch:?}")));
            }
            entries.extend(format!("{arch:\0<NAME_SIZE$}").bytes());
            entries.extend((image.len() as u64).to_le_bytes());
            entries.extend(image);
        }
        let count = u32::try_from(images.len()).unwrap_or(u32::MAX).to_le_bytes();
        let size = ((HEADER_SIZE + entries.len() + CHECKSUM_SIZE) as u64).to_le_bytes();
        let mut bytes =
            [&Self::MAGIC, &VERSION.to_le_bytes()[..], &count, &size, &entries].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        Self::new(name, bytes)
    }

    /// The bundle as the contents of a file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each image, with the name of its architecture.
    pub fn images(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.images.iter().map(|(arch, place)| (&**arch, &self.bytes[place.clone()]))
    }

    /// The best image for this machine, by the rule of [`choose`], or for the device `only`.
    ///
    /// The error lists what the bundle holds and what the machine has.
    pub fn choose(&self, only: Option<DeviceId>) -> Result<Choice<Image>> {
        let known: Vec<_> =
            self.images().filter_map(|image| Some((image, needs(image)?))).collect();
        match choose(&known, only) {
            Ok(Choice { device, image: (arch, bytes), passed_over }) => {
                let image = Image::new(format!("{}({arch})", self.name), bytes.into())?;
                Ok(Choice { device, image, passed_over })
            }
            Err(devices) => Err(self.mismatch(&devices)),
        }
    }

    fn mismatch(&self, devices: &[String]) -> Error {
        let describe = |image @ (arch, _)| match needs(image) {
            Some(needs) => format!("{arch}, which needs {needs}"),
            None => format!("{arch}, which this loader cannot run"),
        };
        let images: Vec<_> = self.images().map(describe).collect();
        let problem = format!(
            "has no image that can run here\nit holds:\n  {}\non this machine:\n  {}\n\
             help: add to `--arch` what `cargo gpu-rt build` chooses here, or `cpu` for any machine",
            images.join("\n  "),
            devices.join("\n  ")
        );
        bad(&self.name, problem)
    }
}

/// Nothing for a kind of image that the loader does not know, such as one of a later release.
fn needs((arch, image): (&str, &[u8])) -> Option<Needs> {
    match arch {
        "cpu" => Some(Needs::Cpu),
        _ if arch.starts_with("sm_") => Needs::of_nvidia(image),
        _ => arch.starts_with("gfx").then(|| Needs::Amd(arch.into())),
    }
}

fn bad(name: &str, problem: String) -> Error {
    Error::BadImage { image: name.into(), problem }
}

/// Names go into messages, so none may have anything that a terminal would act on.
fn is_name(text: &str) -> bool {
    (1..=NAME_SIZE).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Takes the first bytes off `rest`.
fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

struct Header {
    count: u32,
    size: u64,
}

impl Header {
    fn parse(bytes: &[u8], actual_size: Option<u64>) -> Checked<Self> {
        let mut rest = bytes
            .strip_prefix(&Bundle::MAGIC)
            .ok_or("is not a bundle\nhelp: `cargo gpu-rt build` makes one if `--arch` is a list")?;
        let cut = "is cut short within its header";
        let version = u32::from_le_bytes(take(&mut rest).ok_or(cut)?);
        if version != VERSION {
            return Err(format!(
                "is a bundle of version {version}, and this loader reads version {VERSION}\n\
                 help: use the release of gpu-rt that made it, or a later one"
            ));
        }
        let count = u32::from_le_bytes(take(&mut rest).ok_or(cut)?);
        let size = u64::from_le_bytes(take(&mut rest).ok_or(cut)?);
        match actual_size.unwrap_or(size) {
            _ if !(1..=MAX_IMAGES).contains(&count) => {
                Err(format!("has {count} images, and a bundle has from 1 to {MAX_IMAGES}"))
            }
            _ if size > MAX_SIZE => Err("is larger than a bundle can be (4 GiB)".into()),
            _ if size < (HEADER_SIZE + CHECKSUM_SIZE) as u64 => {
                Err(format!("is damaged: its header gives it only {size} bytes"))
            }
            actual if actual < size => {
                Err(format!("is cut short: it has {actual} of its {size} bytes"))
            }
            actual if actual > size => Err(format!("is damaged: it goes on past its {size} bytes")),
            _ => Ok(Self { count, size }),
        }
    }
}

/// Checks all of a bundle, and returns the name and the place of each image.
fn index(bytes: &[u8]) -> Checked<Vec<(String, Range<usize>)>> {
    let header = Header::parse(bytes, Some(bytes.len() as u64))?;
    let (covered, checksum) = bytes.split_at(bytes.len() - CHECKSUM_SIZE);
    if checksum != xxh3_64(covered).to_le_bytes() {
        return Err("is damaged: its checksum does not match".into());
    }
    let mut rest = &covered[HEADER_SIZE..];
    let entry = |_| {
        let name = take::<NAME_SIZE>(&mut rest)?;
        let name = str::from_utf8(&name).ok()?.trim_end_matches('\0');
        let len = usize::try_from(u64::from_le_bytes(take(&mut rest)?)).ok()?;
        let start = covered.len() - rest.len();
        rest.split_off(..len)?;
        is_name(name).then(|| (name.to_owned(), start..start + len))
    };
    let images: Option<Vec<_>> = (0..header.count).map(entry).collect();
    images.filter(|_| rest.is_empty()).ok_or("is damaged: its list of images is malformed".into())
}
