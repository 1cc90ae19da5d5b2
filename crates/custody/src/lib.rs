//! What is kept with a deal of any protocol: its dispute, who may read it, its outcome, and when
//! it is erased.

mod actions;
mod awaited;
mod confidential;
mod deposit;
mod dispute;
mod grant;
mod lapse;
mod message;
mod outcome;
mod retention;
mod state;
mod view;

pub use actions::{Move, Speaker};
pub use confidential::{Reader, take_withheld};
pub use deposit::{judge_deposit, take_deposit};
pub use dispute::{
    announce::DisputeOpened,
    dead::{CloseDispute, DisputeLapse},
    exhibit::{EXHIBIT_BYTES, EXHIBITS_PER_SIGNER, ExhibitHeld},
    extension::Extension,
    view::{ComplaintView, DisputeView, words},
};
pub use grant::{may_read, scope};
pub use lapse::{Lapse, judge_supersede, take_supersede};
pub use message::{
    aside::{Aside, Objection, SessionMessage},
    dispute::{Answer, Complain, Plea, Refer, Remark, Remedy, Resolve, Settle},
    exhibit::{Exhibit, FileHash, Tender},
    grant::{Give, Grant, Revoke, Scope},
};
pub use outcome::{
    due::outcomes_due,
    message::{Allegation, DealResult, Outcome, Outcomes},
};
pub use retention::{
    erase::{Erase, EraseAgent, erasure_of_session, erasures_of_agent, further_erasures},
    erasure::{Basis, Erasure, Tombstone, check_not_erased},
    expiry::{ErasureNotice, Expiry, RETENTION_NOTICE_MS, expiry, retention_notice},
    hold::{Hold, Holds, PlaceHold, ReleaseHold, have_parted},
    options::{RetentionAct, RetentionOptions},
    request::{ObjectToErasure, RequestErasure, take_request},
    view::{ErasureView, HoldView, RequestView, RetentionPage, RetentionQuery},
};
pub use state::{
    dispute::{Appointment, Arbiter, Authority, Complaint, ComplaintStatus, Dispute},
    file::{SessionFile, Sessions},
    period::{ANSWER_DAYS, PeriodKind},
    requests::{Notice, Requests},
};
pub use view::{DisputeFilter, SessionPage, SessionQuery, SessionTotal, SessionView, WaitingView};
