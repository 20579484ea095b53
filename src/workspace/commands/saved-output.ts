import { mkdir, readdir, rm, rmdir, stat, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'

/** For one conversation. Beyond it the oldest files go. */
const MAX_FOLDER_BYTES = 200_000_000

export async function saveOutput({ folder, name, text }: { folder: string; name: string; text: string }) {
  const path = join(folder, name)
  await mkdir(folder, { recursive: true, mode: 0o700 })
  await writeFile(path, text, { mode: 0o600, flag: 'wx' })
  // Another run may be removing the same files.
  await removeOldest(folder).catch(() => {})
  return path
}

async function removeOldest(folder: string): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name))
  const files = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })))
  let bytes = 0
  for (const { path, stats } of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
    bytes += stats.size
    if (bytes > MAX_FOLDER_BYTES) await rm(path)
  }
}

/** The folder around it goes too, once it is empty. */
export async function removeOutputs({ folder }: { folder: string }): Promise<null> {
  await rm(folder, { recursive: true, force: true })
  await rmdir(dirname(folder)).catch(() => {})
  return null
}
