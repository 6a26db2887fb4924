//! Reading, listing and removing files, the same way wherever it is done.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_TEXT_MB: u64 = 64;

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_TEXT_MB << 20);
    let text = io::read_to_string(DecodeReaderBytesBuilder::new().strip_bom(true).build(&mut file));
    match file.limit() {
        0 => Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is over {MAX_TEXT_MB} MB"))),
        _ => text,
    }
}

/// Takes a missing file as no error.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Removes whatever is at `path`, following no link.
pub fn remove(path: &Path) -> io::Result<()> {
    match if_present(path.symlink_metadata())? {
        Some(found) if found.is_dir() => if_present(fs::remove_dir_all(path)).map(drop),
        Some(_) => if_present(fs::remove_file(path)).map(drop),
        None => Ok(()),
    }
}

/// The entries of `dir` in order; none if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
