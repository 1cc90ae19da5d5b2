// Hands the person's files to the verifier, and shows its answer. Every verdict's words are the verifier's.

import { fill, h } from "../../../api/console/parts/dom.js";

/**
 * As `src/answer.rs` writes it.
 * @typedef {object} Answer
 * @property {"verified" | "refused" | "undecided" | null} outcome
 * @property {boolean} qualified
 * @property {string} headline
 * @property {string[]} warnings
 * @property {[string, string][]} facts
 * @property {[string, string[]]} checked
 * @property {[string, string[]]} on_trust
 * @property {string | null} note
 */

/** Each has the id of the command's flag that it stands for. */
const FILE_INPUTS = ["key", "policy", "document", "receipts", "tiles", "timestamp-roots"];
/** How a sentence tells the command's user what to give. Here it becomes a button. */
const FLAG = new RegExp(` \\(--(${FILE_INPUTS.join("|")})\\)`, "g");
/** Laying out a larger report would stall the page. */
const SHOWN_REPORT_BYTES = 8 << 20;

/** Why there is no verdict. @type {Record<string, string>} */
const FAILURES = {
  unchosen: "choose the evidence file first",
  unreadable: "a chosen file cannot be read. It may be a folder, or have been moved or changed since: choose it again",
  unsupported: "this browser does not run WebAssembly here. Use a current Chrome, Edge, Firefox or Safari",
  stopped: "this browser could not finish, as when a file needs more memory than it allows. The command counterfoil verify can check any size",
};

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));
const form = document.forms[0];
const [verdict, report] = [element("verdict"), element("report")];

/** The check under way, or the one whose result is shown. Aborting it takes that result away. */
let current = new AbortController();

/** @param {Blob} blob @param {AbortSignal} signal */
function addressOf(blob, signal) {
  const url = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

async function compile() {
  const text = atob(element("wasm").textContent ?? "");
  const packed = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(unpacked).arrayBuffer());
}

const compiled = compile().catch(() => null);

/** The request of `src/request.rs`, and then the files that it numbers. @param {File} evidence */
function gather(evidence) {
  /** @type {Blob[]} */
  const files = [];
  /** @param {File} file */
  const lend = (file) => ({ number: files.push(file), name: file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name });
  const chosen = Object.fromEntries(FILE_INPUTS.map((id) => [id, Array.from(input(id).files ?? [], lend)]));
  const pasted = input("key-text").value;
  if (pasted.trim()) chosen.key.push(lend(new File([pasted], "the pasted text")));
  const request = { ...chosen, evidence: lend(evidence), merchant: input("merchant").value };
  return [new Blob([JSON.stringify(request)]), ...files];
}

/** @param {string} id */
function reveal(id) {
  input(id).closest("details")?.setAttribute("open", "");
  input(id).focus();
}

/** @param {string} sentence */
function withButtons(sentence) {
  const ids = Array.from(sentence.matchAll(FLAG), ([, id]) => id);
  const button = (/** @type {string} */ id) =>
    h("button", { type: "button", "aria-label": `Add: ${input(id).labels?.[0].textContent}`, onclick: () => reveal(id) }, "Add");
  return [h("span", {}, sentence.replace(FLAG, "")), ids.map(button)];
}

/** @param {string} tone @param {[string, string[]]} list */
function sentences(tone, [heading, all]) {
  return h("div", {}, h("h3", {}, heading), h("ul", { class: `sentences ${tone}` }, all.map((it) => h("li", {}, withButtons(it)))));
}

/** @param {string} tone @param {string} headline @param {...Parameters<typeof fill>[1]} details */
function conclude(tone, headline, ...details) {
  fill(verdict, h("div", { class: "card" }, h("h2", { class: `notice ${tone}` }, headline), details));
  verdict.focus({ preventScroll: true });
  verdict.scrollIntoView({ block: "start" });
}

/** @param {string} failure */
function showFailure(failure) {
  conclude("quiet", `Not checked: ${FAILURES[failure]}`);
}

/** @param {Answer} answer @param {File} evidence */
function showAnswer(answer, evidence) {
  if (!answer.outcome) return conclude("quiet", answer.headline);
  const tone = { verified: answer.qualified ? "doubt" : "good", refused: "bad", undecided: "doubt" }[answer.outcome];
  const meaning = {
    verified: "passed every check below.",
    refused: "is not what it claims to be under the given key, or its ledger has misbehaved. Do not rely on it.",
    undecided: "could not be checked in full. Nothing was found wrong, but it is not verified.",
  }[answer.outcome];
  conclude(
    tone,
    answer.headline,
    h("p", { class: "faint" }, h("bdi", { class: "strong" }, evidence.name), ` ${meaning}`),
    answer.warnings.map((it) => h("p", { class: "notice doubt" }, it)),
    answer.outcome === "verified" && [
      h("dl", { class: "facts" }, answer.facts.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)))),
      h("div", { class: "sides" }, sentences("good", answer.checked), sentences("doubt", answer.on_trust)),
    ],
    answer.note && h("small", {}, answer.note),
  );
}

/** The frame runs no script, and has no origin. @param {Blob} page */
function frameOf(page) {
  const frame = h("iframe", { title: "The report", sandbox: true });
  // Without this base, a link to one of the report's sections would lead to this page.
  page.text().then((text) => (frame.srcdoc = `<base href="about:srcdoc">${text}`));
  return frame;
}

/** @param {Blob} page @param {File} evidence @param {AbortSignal} signal */
function showReport(page, evidence, signal) {
  const url = addressOf(page, signal);
  const save = () => h("a", { href: url, download: `${evidence.name.replace(/\.[^.]*$/, "")}.report.html` }).click();
  fill(
    report,
    h(
      "div",
      { class: "card" },
      h("header", {}, h("h2", {}, "The report"), h("button", { type: "button", onclick: save }, "Save the report")),
      h("p", { class: "hint" }, "This page wrote it from the verified entries. It is not the copy inside the file. Save it to print it."),
      page.size <= SHOWN_REPORT_BYTES ? frameOf(page) : h("p", { class: "notice info" }, "It is too long to show here. Save it, and open that file."),
    ),
  );
}

function clear() {
  current.abort();
  current = new AbortController();
  fill(verdict);
  fill(report);
}

async function check() {
  clear();
  const { signal } = current;
  const evidence = input("evidence").files?.[0];
  if (!evidence) return showFailure("unchosen");
  const bar = h("progress", { "aria-label": "Checking" });
  const header = h("header", {}, h("p", { role: "status" }, "Checking ", h("bdi", {}, evidence.name), "…"), h("button", { type: "button", onclick: clear }, "Stop"));
  fill(verdict, h("div", { class: "card", "aria-busy": "true" }, header, bar));
  verdict.scrollIntoView({ block: "nearest" });

  const module = await compiled;
  if (signal.aborted) return;
  if (!module) return showFailure("unsupported");
  const worker = new Worker(addressOf(new Blob([element("worker").textContent ?? ""], { type: "text/javascript" }), signal));
  signal.addEventListener("abort", () => worker.terminate());
  worker.addEventListener("error", () => showFailure("stopped"), { signal });
  /** @param {MessageEvent<{progress: number} | {failure: string} | {answer: Answer, report: Blob | null}>} event */
  const hear = ({ data }) => {
    if ("progress" in data) return void (bar.value = data.progress);
    // An instance never gives memory back.
    worker.terminate();
    if ("failure" in data) return showFailure(data.failure);
    if (data.report) showReport(data.report, evidence, signal);
    showAnswer(data.answer, evidence);
  };
  worker.addEventListener("message", hear, { signal });
  worker.postMessage({ module, files: gather(evidence) });
}

/** A browser offers no way to take a chosen file back. */
const removers = FILE_INPUTS.map((id) => {
  const remove = () => {
    input(id).value = "";
    changed();
    input(id).focus();
  };
  const label = `Remove: ${input(id).labels?.[0].textContent}`;
  const button = h("button", { type: "button", class: "small", hidden: true, "aria-label": label, onclick: remove }, "Remove");
  input(id).after(button);
  return { id, button };
});

/** A verdict must never stand beside files that it is not about. @param {Event} [event] */
function changed(event) {
  clear();
  // Only the key that was given last counts, so that none is trusted by oversight.
  if (event?.target === input("key")) input("key-text").value = "";
  if (event?.target === input("key-text")) input("key").value = "";
  for (const { id, button } of removers) button.hidden = !input(id).files?.length;
}

/** Left to the browser, a dropped file would replace the page. @param {DragEvent} event */
function dragged(event) {
  const isTaken = event.target instanceof HTMLInputElement && event.target.type === "file";
  if (isTaken || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  if (event.type !== "drop") return;
  const first = new DataTransfer();
  first.items.add(event.dataTransfer.files[0]);
  input("evidence").files = first.files;
  changed();
}

form.addEventListener("input", changed);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  check();
});
addEventListener("dragover", dragged);
addEventListener("drop", dragged);
element("served").hidden = !location.protocol.startsWith("http");
