//! An answer that is sent as it is made, by a thread that may block, and the name of its file.

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
    time::Duration,
};

use actix_web::web::{self, Bytes};
use counterfoil_custody::SessionFile;
use counterfoil_governance::{Export, Whose};
use counterfoil_session::time;
use counterfoil_statement::{EntryIndex, SessionKey};
use futures_util::{Stream, StreamExt, stream};
use tokio::{runtime::Handle, sync::mpsc};

use crate::{permits::Permit, problem::Failure, turns::Turn};

/// A reader that takes nothing for this long has left, and gives up its permit.
const STALL: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;

/// Characters of someone's text in a file's name.
const SLUG: usize = 48;

/// Only ASCII letters and digits, with a hyphen between runs, so it is safe in a header, a shell and any file system.
fn slug(text: &str) -> String {
    let text = deunicode::deunicode(text);
    let words = text.split(|it: char| !it.is_ascii_alphanumeric());
    let mut slug = Vec::from_iter(words.filter(|it| !it.is_empty())).join("-");
    slug.truncate(SLUG);
    slug.trim_end_matches('-').into()
}

fn stem(parts: &[&str]) -> String {
    Vec::from_iter(parts.iter().copied().filter(|it| !it.is_empty())).join("-")
}

/// Such as `evidence-Licence-renewal-3fa9c2d1e07b`.
pub(crate) fn bundle_stem(key: SessionKey, session: &SessionFile) -> String {
    let title = session.deal.describe(session).title;
    let title = title.map(|it| slug(&it.text)).filter(|it| !it.is_empty());
    let deal = title.unwrap_or_else(|| slug(&session.parties.id));
    stem(&["evidence", &deal, &format!("{key:.12}")])
}

/// Such as `export-Acme-2026-01-01-to-2026-03-31-412`: its first and last day in its own zone, and its last entry.
pub(crate) fn export_stem(export: &Export, last: EntryIndex) -> String {
    let whose = slug(match &export.of {
        Whose::Organisation(name) => name,
        Whose::Agent(did) => did.as_str().splitn(3, ':').last().unwrap_or_default(),
    });
    let day = |time: &Option<String>, back_ms: i64| {
        // Its date and time as written, taken for UTC, so that the day stays its own zone's.
        let local_ms = time::parse_ms(&format!("{}Z", time.as_ref()?.get(..19)?))?;
        Some(time::format_ms(local_ms - back_ms).get(..10)?.to_owned())
    };
    let period = match (day(&export.from, 0), day(&export.until, 1)) {
        (Some(first), Some(last)) if first == last => first,
        (Some(first), Some(last)) => format!("{first}-to-{last}"),
        (Some(first), None) => format!("from-{first}"),
        (None, Some(last)) => format!("to-{last}"),
        (None, None) => "all".into(),
    };
    stem(&["export", &whose, &period, &last.to_string()])
}

enum Piece {
    Chunk(Bytes),
    /// Only this ends an answer well. Whatever else stops its maker, even a panic, breaks the connection.
    End,
}

struct Body {
    pieces: mpsc::Sender<Piece>,
    turn: Option<Arc<Turn>>,
    runtime: Handle,
}

impl Body {
    fn send(&self, piece: Piece) -> io::Result<()> {
        let send = || {
            self.runtime
                .block_on(self.pieces.send_timeout(piece, STALL))
        };
        let sent = match &self.turn {
            Some(turn) => turn.aside(send),
            None => send(),
        };
        sent.map_err(|_| {
            io::Error::new(io::ErrorKind::BrokenPipe, "its reader has left or stalled")
        })
    }
}

impl Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.send(Piece::Chunk(Bytes::copy_from_slice(chunk)))
            .map(|()| chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The body that `write` makes, in its `turn` if it has one. A failure before the first chunk is an
/// ordinary answer. A later one breaks the connection, so that no reader takes the part for the whole.
pub(crate) async fn stream(
    permit: Permit,
    turn: Option<Arc<Turn>>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Failure> + Send + 'static,
) -> Result<impl Stream<Item = io::Result<Bytes>> + 'static, Failure> {
    let (pieces, mut received) = mpsc::channel(CHUNKS_AHEAD);
    let body = Body {
        pieces,
        turn: turn.clone(),
        runtime: Handle::current(),
    };
    let make = move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, body);
        let written = write(&mut out).and_then(|()| Ok(out.flush()?));
        // Its reader may ask for the next as soon as it has the end.
        drop(permit);
        let (body, _unsent) = out.into_parts();
        written.and_then(|()| Ok(body.send(Piece::End)?))
    };
    let maker = actix_web::rt::spawn(async move {
        match turn {
            Some(turn) => turn.run(make).await?,
            None => web::block(make).await?,
        }
    });
    let Some(first) = received.recv().await else {
        let failure = maker
            .await
            .map_err(|cause| Failure::internal(&cause))?
            .err();
        return Err(failure.expect("a maker that does not fail sends the end"));
    };
    let rest = stream::poll_fn(move |task| received.poll_recv(task));
    let pieces = stream::iter([first])
        .chain(rest)
        .map(Some)
        .chain(stream::iter([None]));
    Ok(pieces.scan((), |(), piece| {
        std::future::ready(match piece {
            Some(Piece::Chunk(bytes)) => Some(Ok(bytes)),
            Some(Piece::End) => None,
            None => Some(Err(io::Error::other("the answer was cut short"))),
        })
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::permits::{BUNDLES, Holder, Permits};

    /// How many bytes its reader gets, and whether the answer ends well.
    async fn read(
        bytes: usize,
        end: fn() -> Result<(), Failure>,
    ) -> Result<(usize, bool), Failure> {
        let permit = Permits::new(BUNDLES, Default::default())
            .take(&Holder::UNKNOWN)
            .unwrap();
        let write = move |out: &mut (dyn Write + Send)| {
            (0..bytes).try_for_each(|_| out.write_all(b"x"))?;
            end()
        };
        let chunks: Vec<_> = stream(permit, None, write).await?.collect().await;
        Ok((
            chunks.iter().flatten().map(Bytes::len).sum(),
            chunks.iter().all(Result::is_ok),
        ))
    }

    #[actix_web::test]
    async fn an_answer_that_fails_midway_never_ends_well() {
        let (fail, long) = (|| Err(Failure::not_found("gone")), CHUNK_BYTES + 1);
        assert_eq!(read(long, || Ok(())).await.unwrap(), (long, true));
        assert_eq!(read(long, fail).await.unwrap(), (CHUNK_BYTES, false));
        assert_eq!(read(long, || panic!("a bug")).await.unwrap(), (long, false));
        assert_eq!(read(1, fail).await.unwrap_err().code, "NOT_FOUND");
    }
}
