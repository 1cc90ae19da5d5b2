// The ledger's signature on a score or a shortlist, and whether that answers the question asked.
//
//   log key ─ genesis receipt ─ the ledger's did:key ─ signature ─ the answer
//           └ checkpoint ─ consistency ─ the tree that the answer covers
import { spelledKey } from "./did.js";
import { Unverified, checking } from "./errors.js";
import { type Schemas, canonical, isObject, messageHash } from "./json.js";
import { hasType, isSignedBy, readJws, segment } from "./jws.js";
import { isConsistent } from "./merkle.js";
import { provenEntry } from "./receipt.js";
import { LogKey, decode } from "./tlog.js";

export type Reputation = Schemas["Sealed_AgentReputation"];
export type Screening = Schemas["Sealed_ScreeningAnswer"];
export type ScreeningRequest = Schemas["ScreeningRequest"];

export interface ReputationQuery {
  role?: Schemas["DealRole"];
  capability?: string;
  /** What you lose if the deal goes wrong, in `currency`. */
  stake?: number;
  currency?: string;
  /** DIDs that share their experience with you, with commas between them. */
  trusts?: string;
  /** For an earlier score: the log's size, or a time in RFC 3339. */
  size?: number;
  time?: string;
}

const TYP = "counterfoil-answer+jws";
// An old answer is signed too, and must not pass for today's.
const RECENT_MS = 300_000;

/** Throws `Unverified` unless the ledger with this key (a vkey, or its file) signed `answer` as it stands. */
export function checkSeal(answer: { seal: Schemas["Seal"] }, key: string | LogKey): void {
  // One key must have signed both checkpoints, so that a retired one can name no signer.
  const logKey = typeof key === "string" ? LogKey.load(key) : key;
  checking("the answer's seal", () => {
    const { signature = "", ...seal } = answer.seal;
    const tree = { size: seal.size, root: decode(seal.root) };
    if (!isConsistent(tree, logKey.open(seal.checkpoint), seal.consistency.map(decode)))
      throw new Unverified("its checkpoint does not extend the tree that it covers");
    const { index, ruling } = provenEntry(seal.genesis, logKey);
    const ledger = index === 0 ? spelledKey(ruling.signer) : undefined;
    if (!ledger) throw new Unverified("it names a key other than the did:key that signed entry 0");
    const jws = readJws(signature.replace("..", `.${segment(canonical({ ...answer, seal }))}.`));
    if (!signature.includes("..") || !hasType(jws, TYP))
      throw new Error(`its signature must be a detached JWS of typ ${TYP}`);
    if (!isSignedBy(jws, ledger)) throw new Unverified("the answer has been changed since the ledger signed it");
  });
}

const isRecent = ({ as_of }: Reputation | Screening) => Date.now() - as_of.time_ms <= RECENT_MS;

// Another asker's view lacks the signer's own deals.
const isFor = ({ view }: Reputation | Screening, asker: string) => !view || view.asker === asker;

function isOfThen(answer: Reputation, { size, time }: ReputationQuery): boolean {
  const { log_size, time_ms } = answer.as_of;
  if (time === undefined) return size === undefined ? isRecent(answer) : log_size === size;
  if (Date.parse(time) === time_ms) return size === undefined || log_size <= size;
  // A time after the last entry of that size is brought back to it.
  return Date.parse(time) > time_ms && log_size === size;
}

export function answersQuery(answer: Reputation, asker: string, did: string, query: ReputationQuery): boolean {
  const isInScope = (["role", "capability"] as const).every(
    (name) => (answer.scope[name] ?? null) === (query[name] ?? null),
  );
  // An answer for a smaller stake flatters.
  const { stake, trusts = [] } = answer.view ?? {};
  const hasTerms =
    stake?.amount === query.stake &&
    stake?.currency === query.currency &&
    trusts.join() === (query.trusts?.match(/[^\s,]+/g) ?? []).join();
  return answer.did === did && isInScope && hasTerms && isOfThen(answer, query) && isFor(answer, asker);
}

/** The ledger hashes a request with its defaults filled in. */
export function withDefaults(request: ScreeningRequest): ScreeningRequest {
  const asked = JSON.parse(JSON.stringify(request)) as ScreeningRequest;
  // These three are left out of it unless they say something.
  if (!asked.stake) delete asked.stake;
  if (!asked.trusts?.length) delete asked.trusts;
  if (asked.max_chance === null) delete asked.max_chance;
  const bounded = (all: ScreeningRequest["constraints"] = {}) =>
    Object.fromEntries(
      Object.entries(all).map(([name, it]) => [name, isObject(it) ? { min: null, max: null, ...it } : it]),
    );
  return {
    ...{
      capability: null,
      candidates: null,
      min_earned: null,
      min_score: null,
      max_cost: null,
      max_seconds: null,
      max_risk: null,
      limit: 10,
    },
    ...asked,
    constraints: bounded(asked.constraints),
    preferences: bounded(asked.preferences),
    security: { min_level: "none", credentials: [], verified_only: false, ...asked.security },
    weights: { compatibility: 0.2, security: 0.2, reputation: 0.3, cost_benefit: 0.15, risk: 0.15, ...asked.weights },
  };
}

export function answersRequest(answer: Screening, asker: string, asked: ScreeningRequest): boolean {
  const isRepeated = canonical(answer.request) === canonical({ ...asked, candidates: null });
  return isRepeated && answer.request_hash === messageHash(asked) && isFor(answer, asker) && isRecent(answer);
}
