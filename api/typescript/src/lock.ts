// One process at a time in a folder. The lock is a listening socket there, which the system
// closes however its process ends. A process id would be mistaken after a restart, or between containers.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CounterfoilError } from "./errors.js";

// With a name after it, a socket's path must fit in 104 bytes.
const LONGEST_FOLDER = 80;

/** Takes an absolute path, and gives the function that unlocks it. */
export async function lock(folder: string): Promise<() => void> {
  const scratch = Buffer.byteLength(folder) > LONGEST_FOLDER ? mkdtempSync(join(tmpdir(), "lock-")) : undefined;
  const short = scratch ? join(scratch, "to") : folder;
  const id = randomBytes(6).toString("hex");
  const server = createServer((socket) => socket.destroy()).unref();
  const unlock = () => {
    server.close();
    rmSync(join(folder, `lock-${id}`), { force: true });
  };
  try {
    if (scratch) symlinkSync(folder, short);
    await once(server.listen({ path: join(short, `new-${id}`), exclusive: true }), "listening");
    // Each shows a live lock before it looks for others, so two that start together cannot both go on.
    renameSync(join(folder, `new-${id}`), join(folder, `lock-${id}`));
    for (const name of readdirSync(folder).filter((it) => /^lock-[0-9a-f]{12}$/.test(it) && it !== `lock-${id}`)) {
      if (await isHeld(join(short, name)))
        throw new CounterfoilError(
          `the outbox ${folder} is open in another client: give each process an outbox of its own`,
        );
      rmSync(join(folder, name), { force: true });
    }
    return unlock;
  } catch (error) {
    unlock();
    throw error;
  } finally {
    if (scratch) rmSync(scratch, { recursive: true });
  }
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return !["ECONNREFUSED", "ENOENT"].includes((error as NodeJS.ErrnoException).code!);
  } finally {
    socket.destroy();
  }
}
