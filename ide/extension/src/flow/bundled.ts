import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

/**
 * Copies the gods that `cargo xtask dist` bundled for this platform, if there is one, and gives the copy.
 * Clones name gods by its path, and the extension's own folder changes with each version. An unpacker may
 * also have dropped the execute bit.
 */
export async function installBundled(extension: string, storage: string): Promise<string | undefined> {
  const bundled = path.join(extension, "bin", `${process.platform}-${process.arch}`, "gods");
  const copy = path.join(storage, "bin/gods");
  const [source, existing] = await Promise.all(
    [bundled, copy].map((file) => fs.stat(file).catch(() => undefined)),
  );
  if (!source) return undefined;
  const isSame = existing?.size === source.size && Math.abs(existing.mtimeMs - source.mtimeMs) < 2;
  if (isSame && existing.mode & fs.constants.S_IXUSR) return copy;
  // Another window may be running the copy.
  const fresh = `${copy}.${randomUUID()}`;
  await fs.mkdir(path.dirname(copy), { recursive: true });
  try {
    await fs.copyFile(bundled, fresh);
    await fs.chmod(fresh, 0o755);
    await fs.utimes(fresh, source.atime, source.mtime);
    await fs.rename(fresh, copy);
  } finally {
    await fs.rm(fresh, { force: true });
  }
  return copy;
}
