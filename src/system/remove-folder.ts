import { rmSync } from 'node:fs'

/** Removes a temporary folder as far as that is possible. A leftover is no reason to fail while shutting down. */
export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true })
  } catch {
    // The system clears its temp folder in time.
  }
}
