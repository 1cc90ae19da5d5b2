// The console's pages, and who is offered which. The ledger decides what each may see there.

/** @import { Child } from "./parts/dom.js" */
/** @import { Visit } from "./visit.js" */
/** @typedef {(visit: Visit) => Promise<Child>} Show */

const OVERSEERS = ["operator", "officer", "auditor"];
const ENROLLED = [...OVERSEERS, "agent"];
/** A key that is not enrolled can still be a party. */
const PARTIES = [...ENROLLED, "guest"];
const EVERYONE = [...PARTIES, "arbiter"];

/**
 * In the order of the menu. `one` is shown when the address has an argument. Each page's modules are
 * fetched when it is first opened, since every file adds some milliseconds to a cold load.
 * @type {{ name: string, label?: string, roles?: string[], all: () => Promise<Show>, one?: () => Promise<Show> }[]}
 */
export const PAGES = [
  { name: "overview", label: "Overview", roles: PARTIES, all: async () => (await import("./pages/overview.js")).overview },
  {
    name: "sessions", label: "Sessions", roles: EVERYONE,
    all: async () => (await import("./pages/sessions.js")).sessions,
    one: async () => (await import("./pages/session.js")).session,
  },
  {
    name: "disputes", label: "Disputes", roles: EVERYONE,
    all: async () => (await import("./pages/disputes.js")).disputes,
    one: async () => (await import("./pages/dispute.js")).dispute,
  },
  {
    name: "agents", label: "Agents", roles: ENROLLED,
    all: async () => (await import("./pages/agents.js")).agents,
    one: async () => (await import("./pages/agent.js")).agent,
  },
  { name: "alerts", label: "Alerts", roles: PARTIES, all: async () => (await import("./pages/alerts.js")).alerts },
  { name: "retention", label: "Holds and erasure", roles: PARTIES, all: async () => (await import("./pages/retention.js")).retention },
  {
    name: "systems", label: "AI systems", roles: ENROLLED,
    all: async () => (await import("./pages/systems.js")).systems,
    one: async () => (await import("./pages/systems.js")).system,
  },
  { name: "export", label: "Export", roles: PARTIES, all: async () => (await import("./pages/export.js")).complianceExport },
  {
    name: "people", label: "People", roles: OVERSEERS,
    all: async () => (await import("./pages/people.js")).people,
    one: async () => (await import("./pages/person.js")).person,
  },
  { name: "policy", label: "Policy", roles: ENROLLED, all: async () => (await import("./pages/policy.js")).policy },
  { name: "account", all: async () => (await import("./pages/account.js")).account },
];

/** The first is where a visit begins. @param {Visit["me"]} me */
export const menuFor = ({ role }) => PAGES.filter(({ roles }) => roles?.includes(role ?? "guest"));
