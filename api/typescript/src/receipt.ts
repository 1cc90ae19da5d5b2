// The check that ties a receipt to a statement and to a signed checkpoint (https://c2sp.org/tlog-proof).
import * as cbor from "cborg";
import { didOf } from "./did.js";
import { Unverified, checking } from "./errors.js";
import { type Schemas, canonical, sha256 } from "./json.js";
import { keyIdOf, readJws } from "./jws.js";
import { type Head, isIncluded } from "./merkle.js";
import { type Deposit, laneOf } from "./statement.js";
import { count, decode } from "./tlog.js";

/** Proof that the log holds a statement, accepted or refused. As JSON, it is what `counterfoil verify` takes. */
export type Receipt = Schemas["Receipt"] & { statement: string };

interface Ruling extends Pick<Receipt, "verdict" | "findings" | "state" | "waiting"> {
  signer: string;
  statement: Uint8Array;
}

interface Keys {
  open(checkpoint: string): Head;
}

export const checkpointOf = ({ proof }: Schemas["Receipt"]): string => proof.slice(proof.indexOf("\n\n") + 2);

/** What a receipt's proof covers. None of its other members is read. */
export function provenEntry(
  receipt: Schemas["Receipt"],
  keys: Keys,
): { index: number; stream: string; ruling: Ruling } {
  const [format, position, ...path] = receipt.proof.split("\n\n", 1)[0]!.split("\n");
  if (format !== "c2sp.org/tlog-proof@v1" || !position?.startsWith("index "))
    throw new Error("its proof is not a tlog-proof");
  const [index, leaf, ruling] = [count(position.slice(6)), decode(receipt.leaf), decode(receipt.ruling)];
  if (!isIncluded(leaf, index, path.map(decode), keys.open(checkpointOf(receipt))))
    throw new Unverified("its proof does not lead from its leaf to the checkpoint");
  const [version, stream, , , rulingHash] = cbor.decode(leaf) as [number, Uint8Array, unknown, unknown, Uint8Array];
  if (version !== 1 || !sha256(ruling).equals(rulingHash))
    throw new Unverified("its ruling is not the one that its leaf commits to");
  return { index, stream: Buffer.from(stream).toString("hex"), ruling: cbor.decode(ruling) as Ruling };
}

/** The receipt to keep, if `answer` proves that the log holds `sent` or the same deposit. */
export function checkAnswer(answer: Schemas["Receipt"], sent: string, keys: Keys): Receipt {
  return checking("the ledger's receipt", () => {
    const { index, stream, ruling } = provenEntry(answer, keys);
    // A repeat is answered with the statement that came first.
    const statement = answer.statement ?? sent;
    if (!sha256(statement).equals(ruling.statement) || !(statement === sent || standsFor(statement, sent)))
      throw new Unverified("it is for another statement");

    const { verdict, findings, state, waiting } = ruling;
    const proven = {
      index,
      verdict,
      findings,
      ...(state && { session: stream, state }),
      ...(waiting && { waiting }),
    } as Receipt;
    for (const name of ["index", "verdict", "findings", "session", "state", "waiting"] as const) {
      if (canonical(answer[name] ?? null) !== canonical(proven[name] ?? null))
        throw new Unverified(`its ${name} is not the one that its proof covers`);
    }
    return { ...proven, leaf: answer.leaf, ruling: answer.ruling, proof: answer.proof, statement };
  });
}

/** What was only filed, or sent and refused, does not stand for the signer's own word. */
function standsFor(recorded: string, sent: string): boolean {
  const [first, again] = [read(recorded), read(sent)];
  return first.said === again.said && !(again.voice === "own" && ["filed", "refused"].includes(first.voice));
}

function read(statement: string) {
  const jws = readJws(statement);
  const deposit = jws.payload as unknown as Deposit;
  return { voice: deposit.voice, said: canonical([didOf(keyIdOf(jws)), laneOf(deposit), deposit.message]) };
}
