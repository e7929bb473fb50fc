//! Crates for data and its formats.

use std::io::{Cursor, Read, Write};

use base64::prelude::*;
use chrono::{DateTime, Datelike, TimeDelta, Utc};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use indexmap::IndexMap;
use itertools::Itertools;
use num_bigint::BigUint;
use uuid::Uuid;

#[derive(Debug, thiserror::Error)]
#[error("the table is not right: {0}")]
struct BadTable(#[from] toml::de::Error);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let factorial: BigUint = (1..=300_u32).product();
    println!("{}", factorial.sqrt());

    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(factorial.to_string().repeat(20).as_bytes())?;
    let (packed, mut unpacked) = (packer.finish()?, String::new());
    GzDecoder::new(&packed[..]).read_to_string(&mut unpacked)?;
    println!("{} {}", BASE64_STANDARD.encode(&packed), unpacked.len());

    let mut rows = csv::Reader::from_reader("name,size\r\n\"b, c\",2.5\na,1e3".as_bytes());
    let sizes: IndexMap<String, f64> = rows.deserialize::<(String, f64)>().try_collect()?;
    println!("{}", sizes.keys().permutations(2).map(|order| order.iter().join("+")).join(" "));

    println!("{}", "[a]\nb = [1, 2.5, 'c']".parse::<toml::Table>()?);
    println!("{}", "a = ".parse::<toml::Table>().map_err(BadTable).unwrap_err());

    let leap: DateTime<Utc> = "2024-02-28T23:30:00-02:00".parse()?;
    println!("{} {}", (leap + TimeDelta::days(366)).to_rfc2822(), Utc::now().year() >= 2026);
    println!("{} {:?}", Uuid::new_v5(&Uuid::NAMESPACE_OID, b"1.2.3"), Uuid::new_v4().get_version());

    let (pixels, mut image): (Vec<u8>, _) =
        ((0..64 * 64).map(|index| (index * index / 97) as u8).collect(), Vec::new());
    png::Encoder::new(&mut image, 64, 64).write_header()?.write_image_data(&pixels)?;
    let mut decoded = vec![0; pixels.len()];
    png::Decoder::new(Cursor::new(&image)).read_info()?.next_frame(&mut decoded)?;
    println!("{} {}", image.len(), decoded == pixels);
    Ok(())
}
