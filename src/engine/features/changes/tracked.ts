import { rm } from 'node:fs/promises'
import type { Run } from '../../../protocol/runs'
import type { Runtime } from '../../runtime/runtime'
import type { Session } from '../../runtime/session'
import type { Author } from '../../store/file-changes'
import { archiveOf, poolOf } from './contents'
import { Watch } from './watch'

const watches = new WeakMap<Runtime, Map<string, Watch>>()

function watchOf(core: Runtime, { root, project }: Author): Watch {
  const byRoot = watches.get(core) ?? new Map<string, Watch>()
  const watch = byRoot.get(root) ?? new Watch(core, root, project)
  watches.set(core, byRoot.set(root, watch))
  return watch
}

/** Records what `action` changes: the file at this real path or, for a command, any unignored file in the run's root. */
export function tracked<T>(session: Session, path: string | undefined, action: () => Promise<T>): Promise<T> {
  if (session.runtime.ephemeral) return action()
  const run = session.run()
  if (path !== undefined) return trackFiles(session.runtime, run, [path], action)
  const lines = [...session.calls.values()].map(({ input }) => input.command ?? '')
  return watchOf(session.runtime, run).command(run, lines.join('\n'), action)
}

export function trackFiles<T>(core: Runtime, author: Author, paths: string[], action: () => Promise<T>): Promise<T> {
  return core.ephemeral ? action() : watchOf(core, author).files(author, paths, action)
}

/** Takes the locks in one order, so that two takers cannot block each other. */
export function withFileLocks<T>({ scheduler }: Runtime, paths: string[], task: () => Promise<T>): Promise<T> {
  const sorted = [...new Set(paths)].sort()
  return sorted.reduceRight((inner, path) => () => scheduler.files.run(path, inner), task)()
}

/** For a root that is being removed. */
export function stopWatching(core: Runtime, root: string): void {
  watches.get(core)?.delete(root)
}

/** After a conversation is deleted: removes the copies of the files that it changed or saw. */
export async function forgetChanges(core: Runtime, { key, project }: Run): Promise<void> {
  // Other conversations' commands may need the pool at this moment. The next delete clears it then.
  const folders = [archiveOf(core, key), ...(core.drivers.busy ? [] : [poolOf(core, project)])]
  await Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true, maxRetries: 3 })))
}
