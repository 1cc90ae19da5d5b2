// Builders for ACNBP's messages (https://arxiv.org/abs/2506.13590). They hold no rules: the ledger judges.
//
// Each takes the message that it answers, and copies the ids, skills and hashes that tie the two
// together. `members` are under the protocol's own names, and replace what the builder would write;
// null leaves one out. `messageId` is by default a fresh UUID, and `timestamp` the present.
import { randomUUID } from "node:crypto";
import { writtenTime } from "./act.js";
import { type Json, encode, messageHash } from "./json.js";

export type Message = Json & { type: string; messageId: string; timestamp: string };
export type Role = "requester" | "provider";
export type Context = Json & { desiredCapabilityId: string };

/** A candidate is an ANS name, or an object with `ansName`. */
export function discovery(context: Context, candidates: (string | Json)[], members?: Json): Message {
  return message(
    "discovery",
    {
      negotiationContext: context,
      candidates: candidates.map((it) => (typeof it === "string" ? { ansName: it } : it)),
    },
    members,
  );
}

export function screening(discovery: Json, shortlist: string[], members?: Json): Message {
  return reply("screening", discovery, { shortlist }, members);
}

/** `provider` is a DID or an ANS name. */
export function request(requester: string, provider: string, context: Context, members?: Json): Message {
  const built = {
    requesterAgentId: requester,
    candidateProviderAgentAnsName: provider,
    targetCapabilityId: needed(context, "desiredCapabilityId"),
    negotiationContext: context,
    requesterProtocolExtension: {},
  };
  return message("skill_set_request", built, members);
}

/** Its terms are further members, such as `offeredCosts` and `offeredQoS`. */
export function offer(request: Json, provider: string, skills: Json[], members?: Json): Message {
  const built = {
    providerAgentId: provider,
    offerStatus: "success",
    offeredCapabilityId: needed(request, "targetCapabilityId"),
    offeredSkillSet: skills,
    providerProtocolExtension: {},
  };
  return reply("skill_set_offer", request, built, members);
}

export function establishment(offer: Json, by: Role, members?: Json): Message {
  return reply("session_establishment", offer, { by }, members);
}

/** Of every skill offered. It has the offer's hash, without which the price is not signed. */
export function acceptance(request: Json, offer: Json, members?: Json): Message {
  const built = {
    offerHash: messageHash(offer),
    requesterAgentId: needed(request, "requesterAgentId"),
    acceptedCapabilityId: needed(offer, "offeredCapabilityId"),
    acceptedSkillSet: offer.offeredSkillSet ?? [],
    confirmedNegotiationContext: needed(request, "negotiationContext"),
    confirmedRequesterProtocolExtension: needed(request, "requesterProtocolExtension"),
  };
  return reply("skill_set_acceptance", offer, built, members);
}

export function rejection(by: Role, members?: Json): Message {
  return message("rejection", { by }, members);
}

/** It repeats the requester's context, so that both have signed it. `bindingId` is fresh. */
export function confirmation(offer: Json, acceptance: Json, members?: Json): Message {
  const timestamp = members?.timestamp ?? new Date();
  const built = {
    timestamp,
    providerAgentId: needed(offer, "providerAgentId"),
    bindingId: randomUUID(),
    confirmedCapabilityId: needed(acceptance, "acceptedCapabilityId"),
    confirmedSkillSet: needed(acceptance, "acceptedSkillSet"),
    confirmedNegotiationContextSnapshot: needed(acceptance, "confirmedNegotiationContext"),
    bindingEffectiveFrom: timestamp,
  };
  return reply("binding_confirmation", acceptance, built, members);
}

export function report(
  confirmation: Json,
  by: Role,
  status: "in_progress" | "completed" | "failed",
  members?: Json,
): Message {
  return under("execution_report", confirmation, { by, status }, members);
}

/** The provider's amendment: give `capabilityUpdates`, `newTerms` or both. */
export function update(confirmation: Json, members?: Json): Message {
  const timestamp = members?.timestamp ?? new Date();
  const built = { timestamp, providerAgentId: needed(confirmation, "providerAgentId"), updateEffectiveFrom: timestamp };
  return under("dynamic_capability_update", confirmation, built, members);
}

export function acknowledgement(update: Json, accepted: boolean, members?: Json): Message {
  return reply("update_acknowledgement", update, { updateHash: messageHash(update), accepted }, members);
}

export function commit(confirmation: Json, members?: Json): Message {
  return under("commit", confirmation, {}, members);
}

export function abort(
  confirmation: Json,
  by: Role,
  reason: "failure" | "quality" | "deadline" | "security" | "cancelled",
  members?: Json,
): Message {
  return under("abort", confirmation, { by, reason }, members);
}

function needed(from: Json, name: string): unknown {
  if (from[name] === undefined)
    throw new TypeError(`${typeof from.type === "string" ? `the ${from.type}` : "what was"} given has no ${name}`);
  return from[name];
}

const reply = (type: string, to: Json, built: Json, given?: Json) =>
  message(type, { inReplyToMessageId: needed(to, "messageId"), ...built }, given);

const under = (type: string, confirmation: Json, built: Json, given?: Json) =>
  message(type, { bindingId: needed(confirmation, "bindingId"), ...built }, given);

function message(type: string, built: Json, given: Json = {}): Message {
  const members: Json = { type, messageId: randomUUID(), timestamp: new Date(), ...built };
  for (const [name, value] of Object.entries(given)) if (value !== undefined) members[name] = value;
  const written = Object.entries(members).flatMap(([name, value]) =>
    value === null ? [] : [[name, writtenTime(value)]],
  );
  // A copy, so that changing one message never changes another whose hash has been signed.
  return JSON.parse(encode(Object.fromEntries(written))) as Message;
}
