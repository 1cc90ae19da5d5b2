// What a party says in a deal. These calls hold no rules: the receipt of each says whether it counts.
import { type JsonWebKey, type KeyObject, randomUUID } from "node:crypto";
import {
  type Act,
  type Amount,
  type ParsedAct,
  depositOf,
  isParty,
  otherParty,
  parseAct,
  signAct,
  termsOf,
  writtenAmount,
  writtenTime,
} from "./act.js";
import { Depositor } from "./depositor.js";
import { publicKeyOf, spelledKey } from "./did.js";
import { UnknownKey, Unverified, causeOf, checking } from "./errors.js";
import { type Json, type Schemas, messageHash } from "./json.js";
import { isSignedBy } from "./jws.js";
import type { Ticket } from "./outbox.js";
import { pathOf } from "./reader.js";
import { type Deposit, type Session, type Voice, laneOf, now } from "./statement.js";

// An agent waits on this while it handles a message.
const KEY_LOOKUP_MS = 10_000;

export interface Proposal {
  /** The terms, as any JSON. A proposal has this or `documentSha256`. */
  document?: unknown;
  /** Of a file that holds the terms, in hex. */
  documentSha256?: string;
  /** The session's, by default a fresh one. */
  id?: string;
  title?: string;
  reference?: string;
  buyer?: string;
  /** Such as `"1250.50 CHF"`. */
  amount?: string | Amount;
  capability?: string;
  arbiter?: string;
  due?: string | Date;
  expires?: string | Date;
  /** The origin where the outcome is to count: this ledger's, unless it is null. */
  ledger?: string | null;
  /** The proposal that this one counters or amends, whole but for its buyer. */
  replaces?: Act | string;
}

/** For each DID, a public JWK or a JWK Set. */
export type Keys = Record<string, JsonWebKey | { keys: JsonWebKey[] }>;

export interface Receiving {
  /** The DID that must be the other party. */
  sender?: string;
  keys?: Keys;
}

/** One of an agreement's acts, or a session of any protocol. */
export type Deal = Act | { protocol: Deposit["protocol"]; session: Session };

/** A call that follows an act takes it as an `Act` or a JWS, and first does as `receive`. */
export class Party extends Depositor {
  /** Only these very objects are known to be checked, and they are frozen. */
  readonly #checked = new WeakSet<Act>();

  /** Signs terms for the DID `to`. */
  async propose(to: string, proposal: Proposal): Promise<Act> {
    const {
      document,
      documentSha256,
      id,
      title,
      reference,
      buyer,
      amount,
      capability,
      arbiter,
      due,
      expires,
      ledger,
      replaces,
      ...unknown
    } = proposal;
    // A term that was left out in silence would not be agreed.
    if (Object.keys(unknown).length > 0)
      throw new TypeError(`a proposal has no ${Object.keys(unknown).join(", ")}: put other terms in its document`);
    if ((document == null) === (documentSha256 == null))
      throw new TypeError("a proposal has either a document or a documentSha256");
    if (typeof to !== "string" || !to.startsWith("did:") || to === this.did)
      throw new TypeError(`a proposal is made to another party's DID, and not to ${to}`);
    const earlier = replaces === undefined ? undefined : await this.#proposal(replaces);
    const session = earlier?.session ?? { id: id ?? randomUUID(), initiator: this.did, responder: to };
    if (to !== otherParty(session, this.did) || (id ?? session.id) !== session.id)
      throw new TypeError("the other party and the id must be those of the proposal that this replaces");
    return this.#sign(session, {
      ...{ type: "propose", document, document_sha256: documentSha256, title, reference, capability, arbiter },
      buyer: buyer ?? earlier?.payload.buyer,
      amount: amount == null ? undefined : writtenAmount(amount),
      due: writtenTime(due),
      expires: writtenTime(expires),
      ledger: ledger === undefined ? this.connection.keys.current.origin : ledger,
      replaces: earlier?.hash,
    });
  }

  /** Signs the proposal's terms. Throws `Unverified`, and signs nothing, unless the proposal's signature is checked and holds. */
  async accept(proposal: Act | string): Promise<Act> {
    return this.#follow("accept", await this.#proposal(proposal));
  }

  async decline(proposal: Act | string): Promise<Act> {
    return this.#follow("decline", await this.#proposal(proposal));
  }

  async withdraw(proposal: Act | string): Promise<Act> {
    return this.#follow("withdraw", await this.#proposal(proposal));
  }

  /** After the proposal or its acceptance. `sha256` is that of a delivered file, in hex. */
  async deliver(agreed: Act | string, { sha256 }: { sha256?: string } = {}): Promise<Act> {
    return this.#follow("deliver", await this.#known(agreed), { sha256 });
  }

  /** After the delivery, or with none after the proposal or its acceptance. */
  async confirm(delivered: Act | string): Promise<Act> {
    return this.#follow("confirm", await this.#known(delivered));
  }

  /**
   * Checks an act and files it, or throws `Unverified`. A did:key or did:jwk spells its own key.
   * Any other DID's is taken from `keys`, or else on the ledger's word, which only an admitted caller is given.
   */
  async receive(jws: Act | string, options?: Receiving): Promise<Act> {
    return (await this.receiveAll([jws], options))[0]!;
  }

  /** As `receive`: all or none, with one write to disk. */
  async receiveAll(given: (Act | string)[], { sender, keys }: Receiving = {}): Promise<Act[]> {
    const acts = given.map((it) => parseAct(typeof it === "object" ? it?.jws : it));
    for (const act of acts) {
      if (!isParty(act.session, this.did))
        throw new Unverified(`the act is between others, and does not name ${this.did}`);
      if (sender !== undefined && sender !== otherParty(act.session, this.did))
        throw new Unverified(`the act is of a deal with another party than ${sender}`);
      await this.verify(act, keys);
    }
    return Promise.all(acts.map((act) => this.#keep(act, "filed")));
  }

  /** Opens a dispute. */
  async complain(about: Deal, ground: Schemas["Ground"], text: string): Promise<Ticket> {
    return this.deposit({ ...placeOf(about), voice: "own", message: { type: "complaint", ground, text } });
  }

  /**
   * Answers the other party's `complaint`, which is its message or its hash. A concession that is
   * given neither asks the ledger now, so that it yields to no later one.
   */
  async answer(
    about: Deal,
    plea: "contest" | "concede",
    text?: string,
    { complaint }: { complaint?: Json | string } = {},
  ): Promise<Ticket> {
    const place = placeOf(about);
    const given = typeof complaint === "object" ? messageHash(complaint) : complaint;
    const hash = given ?? (plea === "concede" ? await this.#complaintHash(place) : undefined);
    return this.deposit({
      ...place,
      voice: "own",
      message: { type: "complaint_answer", plea, text, complaint_hash: hash },
    });
  }

  protected async verify(act: ParsedAct, keys: Keys = {}): Promise<void> {
    if (act.signer === this.did && isSignedBy(act.parts, this.signer.publicKey)) return;
    const candidates = await this.#keysFor(act, keys);
    if (!candidates.some((key) => isSignedBy(act.parts, key)))
      throw new Unverified(`the act's signature is not that of ${act.signer}`);
  }

  async #keysFor({ signer, kid }: ParsedAct, keys: Keys): Promise<KeyObject[]> {
    const spelled = checking("the DID of the act's signer", () => spelledKey(signer));
    if (spelled) return [spelled];
    const given = keys[signer];
    if (given)
      return checking(`the key given for ${signer}`, () => ((given.keys ?? [given]) as JsonWebKey[]).map(publicKeyOf));
    const unchecked = `the act is not checked, so give receive() the key of ${signer} in \`keys\``;
    const agent = await this.connection
      .json<Schemas["AgentView"]>("GET", pathOf("agents", signer), { timeoutMs: KEY_LOOKUP_MS })
      .catch((error: unknown) => {
        throw new UnknownKey(`${unchecked}. The ledger does not give it: ${causeOf(error)}`, { cause: error });
      });
    const inForce = agent.keys.filter(({ id, retired, revoked }) => id === kid && !retired && !revoked);
    if (inForce.length === 0) throw new UnknownKey(`${unchecked}. The ledger has no key ${kid} in force`);
    return inForce.flatMap(({ key }) => spelledKey(key) ?? []);
  }

  async #known(given: Act | string): Promise<Act> {
    return typeof given === "object" && this.#checked.has(given) ? given : this.receive(given);
  }

  async #proposal(given: Act | string): Promise<Act> {
    const act = await this.#known(given);
    // Any other act only names a proposal, whose terms the caller may never have seen.
    if (act.type !== "propose") throw new TypeError(`this needs a proposal, and was given an act of type ${act.type}`);
    return act;
  }

  #follow(type: string, act: Act, members: Json = {}): Promise<Act> {
    return this.#sign(act.session, {
      type,
      proposal: act.type === "propose" ? act.hash : act.payload.proposal,
      ...members,
    });
  }

  #sign(session: Session, members: Json): Promise<Act> {
    return this.#keep(signAct(this.signer, { session, iat: now(), ...members }), "own");
  }

  /** An act that is there already keeps its ticket, unless it was only filed and is now signed. */
  async #keep(parsed: ParsedAct, voice: Voice): Promise<Act> {
    const [{ outbox }, { jws, hash, session, type, signer, payload }] = [this.post, parsed];
    let ticket = outbox.ticketOf(jws);
    if (ticket === undefined || (voice === "own" && outbox.deposit(outbox.row(ticket)).voice !== "own"))
      ticket = await this.deposit(depositOf(parsed, voice));
    else if (!outbox.isOnDisk(outbox.row(ticket))) await outbox.sync();
    const terms = termsOf(
      parsed,
      this.connection.keys.all.map((key) => key.origin),
    );
    const act = Object.freeze({ jws, hash, session, type, signer, payload: Object.freeze(payload), terms, ticket });
    this.#checked.add(act);
    return act;
  }

  async #complaintHash(place: Pick<Deposit, "protocol"> & { session: Session }): Promise<string> {
    const sessions = await this.sessions({ id: place.session.id, party: place.session.initiator });
    const view = sessions.find((it) => laneOf({ protocol: it.protocol, session: it }) === laneOf(place));
    const complaint =
      view && (await this.session(view.key)).dispute?.complaints.find(({ against }) => against === this.did);
    if (!complaint) throw new Error("the ledger shows no complaint against this signer in that session");
    return complaint.hash;
  }
}

function placeOf(deal: Deal): { protocol: Deposit["protocol"]; session: Session } {
  if (typeof deal === "object" && "jws" in deal) return { protocol: "agreement", session: deal.session };
  if (!deal?.protocol || !deal.session)
    throw new TypeError("a deal is named by one of its acts, or as { protocol, session }");
  return { protocol: deal.protocol, session: deal.session };
}
