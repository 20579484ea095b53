// Finding out what was changed by the commands, edits and writes that a crash cut off.
import { relative } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import { listPaths } from '../../../protocol/text'
import { type OpenChange, PULSE_MS } from '../../store/open-changes'
import { type FoundChange, recordable, withoutKnownWrites } from './attribution'
import { type ChangeParts, callGit, callWorkspace, copyScope } from './workspace'
import { closeWrite } from './write-folder'

/** It writes nothing of the person's, so any engine may do it, and the first to finish records it. */
export async function recoverChanges(parts: ChangeParts): Promise<void> {
  const { store, config, scheduler } = parts
  if (!store.openChanges.cutOff().length) return
  await scheduler.files.run('recovery of changes', async () => {
    // Commands come last, since they are credited with all that nothing else explains.
    const changes = store.openChanges
      .cutOff()
      .sort((a, b) => Number(a.kind === 'command') - Number(b.kind === 'command'))
    for (const change of changes) {
      await recover(parts, change).catch((error) =>
        store.write((tx) => {
          const reason = `Work was cut off, and what it changed could not be found out. ${messageOf(error)}`
          if (tx.openChanges.close(change.id)) tx.fileChanges.addGap(change.author, reason)
        }),
      )
    }
    const open = store.openChanges.all().flatMap((change) => (change.kind === 'command' ? change.log : []))
    for (const change of changes) {
      if (change.kind === 'command' && !open.includes(change.log))
        await callWorkspace(parts, 'closeLog', { home: config.home, project: change.author.project, log: change.log })
    }
  })
}

async function recover(parts: ChangeParts, change: OpenChange): Promise<void> {
  const { store, config } = parts
  const { id, author, since } = change
  const scope = copyScope(config, author.project)
  if (change.kind === 'write') {
    await closeWrite(parts, change, await callWorkspace(parts, 'surveyWrite', { ...scope, steps: change.steps }))
    return
  }
  let found: FoundChange[]
  if (change.kind === 'edit') {
    const seen = await callWorkspace(parts, 'observeFiles', { ...scope, paths: change.found.map(([path]) => path) })
    found = change.found.map(([path, before], index) => ({ path, before, after: seen[index]?.version ?? null }))
  } else {
    const { log, logLength, lastChange } = change
    const files = await callGit(parts, 'scanSinceLog', { ...scope, root: author.root, since, log, logLength })
    found = files.flatMap(({ path, before, seen, origin, changedAt }) => {
      if (origin === 'unchanged' && !before) return []
      const recorded = store.fileChanges.latestTo(path, lastChange)
      const own = {
        path,
        before,
        after: seen?.version ?? null,
        changedAt,
        arrived: origin === 'elsewhere' || undefined,
      }
      return recorded
        ? { ...own, before: recorded.undone ? recorded.before : recorded.after }
        : withoutKnownWrites(store, own, since)
    })
  }
  const changes = await recordable(parts, author, found)
  // Days of the person's work can lie between the crash and now.
  const endedBy = change.kind === 'command' ? change.aliveAt + 3 * PULSE_MS : Number.POSITIVE_INFINITY
  await store.write((tx) => {
    if (!tx.openChanges.close(id)) return
    const later: string[] = []
    for (const { changedAt = 0, ...one } of changes) {
      if (changedAt > endedBy) later.push(relative(author.root, one.path))
      else tx.fileChanges.add(author, { ...one, unsure: true })
    }
    const gap = `A command was cut off. Undo leaves alone what was changed after that: ${listPaths(later)}.`
    if (later.length) tx.fileChanges.addGap(author, gap)
  })
}
