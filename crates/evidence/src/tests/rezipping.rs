//! Evidence that was unpacked and zipped again, as file managers do it.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::{CompressionMethod::Deflated, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{Story, assert_refused, assert_undecided, pack_by, unpack, verified};
use crate::archive::Members;

const APPLE_DOUBLE: &[u8] = b"\0\x05\x16\x07\0\x02\0\0Mac OS X";

/// In reverse order and with each size after its member, as a program that streams writes it.
fn zipped(members: &Members, top: &str, added: &[(&str, &[u8])]) -> Vec<u8> {
    let separator = if top.contains('\\') { "\\" } else { "/" };
    let moved = members.iter().rev();
    let moved =
        moved.map(|(name, bytes)| (top.to_owned() + &name.replace('/', separator), &bytes[..]));
    let mut zip = ZipWriter::new_stream(Vec::new());
    for (name, bytes) in moved.chain(added.iter().map(|(name, bytes)| (name.to_string(), *bytes))) {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_bundle_verifies_as_it_did_in_any_folder_and_beside_what_a_system_adds() {
    let mut story = Story::agreed();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    let (members, original) = (unpack(&bundle), json!(verified(&bundle, &trust)));
    for top in [
        "",
        "./",
        "evidence/",
        "Beweise März 27/evidence (1)/",
        "evidence\\",
    ] {
        let names = [
            "",
            "documents/",
            ".DS_Store",
            "documents/Thumbs.db",
            "Desktop.ini",
            "._report.html",
        ];
        let [folder, inner, finder, previews, explorer, beside] =
            names.map(|it| format!("{top}{it}"));
        let apart = format!("__MACOSX/{}._report.html", top.trim_start_matches("./"));
        let added: [(&str, &[u8]); _] = [
            (&inner, b""),
            ("__MACOSX/", b""),
            (&finder, b"Bud1"),
            (&previews, b"x"),
            (&explorer, b"[.ShellClassInfo]"),
            (&beside, APPLE_DOUBLE),
            (&apart, APPLE_DOUBLE),
            (if top.is_empty() { "empty/" } else { &folder }, b""),
        ];
        assert_eq!(
            json!(verified(&zipped(&members, top, &[]), &trust)),
            original
        );
        let said = verified(&zipped(&members, top, &added), &trust);
        assert_eq!((json!(said), said.passed_over.len()), (original.clone(), 5));
    }
}

#[test]
fn a_file_that_a_reader_could_take_for_evidence_is_refused_wherever_it_lies() {
    let mut story = Story::agreed();
    let (mut members, trust) = (unpack(&story.bundle()), story.log.trust());
    for (name, cause) in [
        ("report.html", "has been added"),
        ("other/report.html", "has been added"),
        ("evidence/Report.html", "has been added"),
        ("evidence/._report.html", "has been added"),
        ("__MACOSX/evidence/report.html", "has been added"),
        ("__MACOSX/evidence/._report.html", "has been added"),
        ("evidence/.DS_Store/report.html", "has been added"),
        ("evidence/documents/", "has been added"),
        ("evidence\\report.html", "twice"),
        ("./evidence/report.html", "twice"),
        ("evidence\\..\\.DS_Store", "not a plain file"),
    ] {
        let forged = zipped(&members, "evidence/", &[(name, b"<p>It was never agreed.")]);
        assert_refused(&forged, &trust, cause);
    }
    members.get_mut("report.html").unwrap().push(b'!');
    assert_refused(
        &zipped(&members, "evidence/", &[]),
        &trust,
        "report.html has been changed",
    );
}

#[test]
fn a_zip_of_two_bundles_or_of_a_zip_is_undecided_and_says_what_to_do() {
    let mut story = Story::agreed();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    let members = unpack(&bundle);
    let two = zipped(
        &members,
        "a/",
        &[("b/manifest.json", &members["manifest.json"])],
    );
    assert_undecided(&two, &trust, "each bundle or export by itself");
    let nested = zipped(&Members::new(), "", &[("evidence.zip", &bundle)]);
    assert_undecided(&nested, &trust, "\"evidence.zip\": take that out");
}

/// Sets the 16 bits at `offset` in each member's local header, and their copy in the index.
fn with_header_field(zip: &[u8], offset: usize, value: u16) -> Vec<u8> {
    let (mut archive, mut changed) = (ZipArchive::new(Cursor::new(zip)).unwrap(), zip.to_vec());
    for index in 0..archive.len() {
        let member = archive.by_index(index).unwrap();
        for header in [member.header_start(), member.central_header_start() + 2] {
            changed[header as usize + offset..][..2].copy_from_slice(&value.to_le_bytes());
        }
    }
    changed
}

#[test]
fn deflate64_is_read_and_encryption_or_another_method_is_undecided() {
    const FLAGS: usize = 6;
    const METHOD: usize = 8;
    let mut story = Story::agreed();
    let (bundle, trust) = (story.bundle(), story.log.trust());
    // Deflate is also Deflate64 unless it repeats 258 bytes at once, and a manifest does not.
    let manifest = unpack(&bundle).remove("manifest.json").unwrap();
    let members = Members::from([("manifest.json".into(), manifest)]);
    let deflate64 = with_header_field(&pack_by(&members, Deflated), METHOD, 9);
    assert_eq!(unpack(&deflate64), members);
    let bundle = pack_by(&unpack(&bundle), Deflated);
    let bzip2 = with_header_field(&bundle, METHOD, 12);
    assert_undecided(&bzip2, &trust, "not compressed by Deflate");
    assert_undecided(&with_header_field(&bundle, FLAGS, 1), &trust, "encrypted");
}
