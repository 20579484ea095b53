// The workspace's half of the one way to write to the person's folder. The engine has journalled the steps by now.
// Each file is checked just before it is replaced, its copy is on the disk first, and nothing is deleted before all that can
// be written has been. Steps that are done already are passed over, so a call can be repeated.
import { chmodSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs'
import { dirname, join, parse } from 'node:path'
import { messageOf } from '../../protocol/errors'
import { isFile, isFolder, isSameVersion, type Version } from '../../protocol/snapshots'
import { clearDraft, writeAtomic } from '../../system/atomic-write'
import { foldersAbove } from '../../system/paths'
import { linkAgain, linkedAmong } from '../files/hard-links'
import { Copies, contentOf } from './copies'
import { entryAt, hashOf, inSlices, leadsThroughLink, removeAll, signatureOf, syncToDisk } from './files'
import type { Outcome, Params, WriteStep } from './methods'
import { storeOf } from './store'

/** Its message completes "left alone because". Any other error stops the whole write. */
class LeftAlone extends Error {}

const CHANGED = 'it has been changed since'
const DISK_FULL = 'the disk is full'
const NO_COPY = 'no copy of it was kept'

const draftIdOf = (path: string) => hashOf(path).slice(0, 32)
const isSwap = ({ before, after }: WriteStep) => Boolean(before && after) && isFolder(before) !== isFolder(after)

/** Holds the `source` files of the write `id`. */
export const stagingOf = (home: string, project: string, id: string) => join(storeOf(home, project), 'staging', id)

function bytesAt(path: string): Buffer | undefined {
  const stats = entryAt(path)
  return stats && contentOf(path, stats)
}

function isDone({ path, before, after, source }: WriteStep, present: Version | null): boolean {
  if (isFolder(after) && !isFolder(before)) return isFolder(present)
  if (isSameVersion(present, after)) return true
  if (!source || after?.saved || present?.mode !== after?.mode || isSameVersion(present, before)) return false
  const wanted = bytesAt(source)
  return Boolean(wanted && bytesAt(path)?.equals(wanted))
}

/** Throws unless the step can be taken. Undefined if it has been. */
function examine(copies: Copies, step: WriteStep) {
  const { path, before, after, source } = step
  const stats = entryAt(path)
  const { version, content } = copies.look(path, stats)
  if (isDone(step, version)) return undefined
  const isCleared = version ? !before && isFolder(version) : isSwap(step)
  if (!isCleared && !isSameVersion(version, before)) throw new LeftAlone(CHANGED)
  // Without a copy of both, this step could not be taken back in turn.
  if (!step.isMerged && (before?.saved === false || after?.saved === false)) throw new LeftAlone(NO_COPY)
  if (after && !source && !copies.has(after.id)) throw new LeftAlone(NO_COPY)
  return { version, content, signature: signatureOf(stats) }
}

/** With `clearing`, it only removes what is there. */
function take(copies: Copies, step: WriteStep, clearing: boolean): void {
  const { path, before, after, source } = step
  if (leadsThroughLink(dirname(path))) throw new LeftAlone('its folder has become a link')
  const present = examine(copies, step)
  if (!present) return
  if (before?.saved && present.content) copies.secure(before.id, present.content)
  if (step.setAsideAs && present.content && copies.hasRoomFor(present.content.length)) {
    mkdirSync(dirname(step.setAsideAs), { recursive: true, mode: 0o700 })
    writeAtomic(step.setAsideAs, present.content, { mode: 0o600 })
  }
  const assertUnchanged = () => {
    if (signatureOf(entryAt(path)) !== present.signature) throw new LeftAlone(CHANGED)
  }
  if (isFolder(present.version) && !isFolder(after)) {
    if (readdirSync(path).length) throw new LeftAlone('it is a folder that holds other files')
    rmdirSync(path)
  } else if (clearing) {
    assertUnchanged()
    rmSync(path, { force: true })
  }
  if (clearing || !after) return

  try {
    mkdirSync(dirname(path), { recursive: true })
  } catch (error) {
    if (!['EEXIST', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
    throw new LeftAlone('a file stands where its folder was')
  }
  if (isFolder(after)) {
    if (isFile(present.version)) throw new LeftAlone(CHANGED)
    mkdirSync(path, { recursive: true, mode: 0o700 })
    // It gets its exact mode once its files are in.
    chmodSync(path, Number(after.mode) | 0o700)
    return
  }
  const content = source ? bytesAt(source) : copies.read(after.id)
  if (!content) throw new LeftAlone(NO_COPY)
  const replaced = entryAt(path)
  writeAtomic(path, content, {
    mode: after.mode,
    replaced,
    flush: true,
    draftId: draftIdOf(path),
    check: assertUnchanged,
  })
}

/** What is written at once, what is then removed, and what had to wait for that. */
function phasesOf(steps: WriteStep[]): [WriteStep[], WriteStep[], WriteStep[]] {
  const sorted = steps.toSorted((a, b) => a.path.length - b.path.length)
  const leaving = sorted.filter((step) => !step.after || isSwap(step)).reverse()
  // On some disks, letter case does not tell names apart. So links also come last, and nothing is written through one.
  const vacated = new Set(leaving.map(({ path }) => path.toLowerCase()))
  const isLink = ({ after }: WriteStep) => after?.mode === 'link'
  const waits = (step: WriteStep) =>
    [step.path, ...foldersAbove([step.path], parse(step.path).root)].some((path) => vacated.has(path.toLowerCase())) ||
    (isFile(step.after) && entryAt(step.path)?.isDirectory())
  const arriving = sorted.filter(({ after }) => after).sort((a, b) => Number(isLink(a)) - Number(isLink(b)))
  const waiting = new Set(arriving.filter(waits))
  return [arriving.filter((step) => !waiting.has(step)), leaving, [...waiting]]
}

/** The hard links among the files that are to get the same content and mode. Replacing each would part them. */
function linkedAlike(steps: WriteStep[]): string[][] {
  const linked = steps.filter(({ path, after }) => {
    const stats = typeof after?.mode === 'number' && isFile(after) ? entryAt(path) : undefined
    return stats?.isFile() && stats.nlink > 1
  })
  const alike = Map.groupBy(linked, ({ after }) => `${after?.id} ${after?.mode}`)
  return [...alike.values()].flatMap((group) => linkedAmong(group.map(({ path }) => path)))
}

export async function writeFiles({ steps, allOrNothing, ...scope }: Params<'writeFiles'>): Promise<Outcome[]> {
  const copies = new Copies(scope)
  const reasons = new Map<WriteStep, string>()
  let stopped: string | undefined
  const linked = linkedAlike(steps)
  for (const [index, phase] of phasesOf(steps).entries()) {
    await inSlices(phase, (step) => {
      if (stopped || reasons.has(step)) return
      try {
        take(copies, step, index === 1)
        if (!step.after && step.pruneTo) pruneFolders(step.path, step.pruneTo)
      } catch (error) {
        const isFull = ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '')
        reasons.set(step, isFull ? DISK_FULL : messageOf(error))
        if (isFull) stopped = DISK_FULL
        else if (!(error instanceof LeftAlone)) stopped = `writing stopped at an error: ${messageOf(error)}`
        else if (allOrNothing && (isFile(step.before) || step.after)) stopped = `${step.path} ${changeOf(error)}`
      }
    })
    // What was written must be on the disk before what it takes the place of goes.
    await inSlices(new Set(phase.map(({ path }) => dirname(path))), syncToDisk)
  }
  if (!stopped) for (const names of linked) linkAgain(names)
  const outcomes: Outcome[] = []
  await inSlices(steps, (step) => {
    const { path, after } = step
    const isClosed = isFolder(after) && (Number(after?.mode) & 0o700) !== 0o700
    if (isClosed && !stopped && !reasons.has(step)) chmodSync(path, Number(after?.mode))
    // Only a write that stopped leaves steps in doubt. In any other, a file that differs by now was changed afterwards.
    const outcome =
      stopped || reasons.has(step) || after?.saved === false ? outcomeOf(copies, step) : { now: after, why: null }
    outcomes.push({
      ...outcome,
      why: outcome.why && ((allOrNothing && stopped) || reasons.get(step) || stopped || outcome.why),
      ...(outcome.why && stopped && { stopped: true }),
    })
  })
  return outcomes
}

const changeOf = ({ message }: Error) =>
  message === CHANGED ? 'changed meanwhile' : `was left alone because ${message}`

function pruneFolders(path: string, root: string): void {
  for (const folder of foldersAbove([path], root)) {
    if (!entryAt(folder)?.isDirectory() || readdirSync(folder).length) return
    rmdirSync(folder)
  }
}

function outcomeOf(copies: Copies, step: WriteStep): Outcome {
  const { version } = copies.look(step.path)
  if (isDone(step, version)) return { now: step.after?.saved ? step.after : version, why: null }
  return { now: !version && isSwap(step) ? null : step.before, why: CHANGED }
}

export async function previewWrite({ steps, ...scope }: Params<'previewWrite'>) {
  const copies = new Copies(scope)
  const reasons: (string | null)[] = []
  await inSlices(steps, (step) => {
    try {
      examine(copies, step)
      reasons.push(null)
    } catch (error) {
      reasons.push(messageOf(error))
    }
  })
  return reasons
}

export async function surveyWrite({ steps, ...scope }: Params<'surveyWrite'>) {
  const copies = new Copies(scope)
  const outcomes: Outcome[] = []
  await inSlices(steps, (step) => {
    if (entryAt(dirname(step.path))?.isDirectory()) clearDraft(step.path, draftIdOf(step.path))
    outcomes.push(outcomeOf(copies, step))
  })
  return outcomes
}

export async function clearStaging({ home, project, id }: Params<'clearStaging'>) {
  await removeAll(stagingOf(home, project, id))
  return null
}
