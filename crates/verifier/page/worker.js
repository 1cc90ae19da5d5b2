// Runs one check, off the page's thread. `src/host.rs` is the other side of these imports.

/** A read from a file takes a trip to another process, so it takes a large block. */
const BLOCK_BYTES = 1 << 20;
/** A zip is read at a few places at once. */
const KEPT_BLOCKS = 16;

/** @param {Blob[]} files */
function blocksOf(files) {
  // @ts-expect-error Only a worker has it, and the types here are a page's.
  const reader = new FileReaderSync();
  /** @type {Map<string, Uint8Array>} */
  const kept = new Map();
  /** The file's bytes from `at` to the end of their block. @param {number} file @param {number} at */
  return (file, at) => {
    const start = at - (at % BLOCK_BYTES);
    const name = `${file} ${start}`;
    const block = kept.get(name) ?? new Uint8Array(reader.readAsArrayBuffer(files[file].slice(start, start + BLOCK_BYTES)));
    kept.delete(name);
    kept.set(name, block);
    if (kept.size > KEPT_BLOCKS) kept.delete([...kept.keys()][0]);
    return block.subarray(at - start);
  };
}

/** @param {WebAssembly.Module} module @param {Blob[]} files */
async function run(module, files) {
  try {
    // A file that has gone may seem empty, until it is read.
    await Promise.all(files.filter((it) => !it.size).map((it) => it.arrayBuffer()));
  } catch {
    return { failure: "unreadable" };
  }
  const rest = blocksOf(files);
  /** The answer's pieces, and the report's. @type {BlobPart[][]} */
  const outputs = [[], []];
  let unreadable = false;
  /** A pointer arrives signed, and memory moves when it grows. @param {number} at @param {number} length */
  const view = (at, length) => new Uint8Array(/** @type {WebAssembly.Memory} */ (exports.memory).buffer, at >>> 0, length >>> 0);
  const page = {
    size: (/** @type {number} */ file) => files[file].size,
    /** @param {number} done @param {number} total */
    progress: (done, total) => postMessage({ progress: done / total }),
    /** @param {number} file @param {number} at @param {number} into @param {number} length */
    read(file, at, into, length) {
      try {
        const bytes = at < files[file].size ? rest(file, at).subarray(0, length >>> 0) : [];
        view(into, length).set(bytes);
        return bytes.length;
      } catch {
        unreadable = true;
        return -1;
      }
    },
    /** @param {number} output @param {number} from @param {number} length */
    write: (output, from, length) => outputs[output].push(view(from, length).slice()),
    /** @param {number} into @param {number} length */
    random: (into, length) => crypto.getRandomValues(view(into, length)),
  };
  /** @type {WebAssembly.Imports} */
  const imports = { page };
  // A dependency links wasm-bindgen for a source of randomness that `random` replaces.
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    (imports[from] ??= {})[name] ??= () => {
      throw new Error(`the page has no ${name}`);
    };
  }
  const { exports } = await WebAssembly.instantiate(module, imports);
  /** @type {() => void} */ (exports.verify)();
  // A failed read may have been taken for a damaged zip, which would blame the evidence.
  if (unreadable) return { failure: "unreadable" };
  const [answer, report] = outputs;
  return { answer: JSON.parse(await new Blob(answer).text()), report: report.length ? new Blob(report, { type: "text/html" }) : null };
}

onmessage = ({ data }) =>
  run(data.module, data.files).then(postMessage, (error) => {
    console.warn(error);
    postMessage({ failure: "stopped" });
  });
